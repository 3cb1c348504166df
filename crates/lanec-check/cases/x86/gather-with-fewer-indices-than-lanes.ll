; Two indices of 64 bits fill half of the result. The mask's other lanes mean nothing.
; targets: x86
; data: int
define <4 x i32> @gather(ptr %table, <4 x i32> %off) {
  %r = call <4 x i32> @llvm.x86.avx2.gather.q.d(<4 x i32> %off, ptr %table, <2 x i64> <i64 3, i64 1>, <4 x i32> <i32 -1, i32 0, i32 -1, i32 -1>, i8 4)
  ret <4 x i32> %r
}
