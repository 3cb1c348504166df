; Condition 4 is "the result is zero".
; targets: x86
; data: 0..2
; once x86: lock
define i1 @was_last(ptr %count) {
  %flag = call i8 @llvm.x86.atomic.sub.cc.i64(ptr %count, i64 1, i32 4)
  %last = trunc i8 %flag to i1
  ret i1 %last
}
