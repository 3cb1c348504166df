; data: f32
; Four interleaved complex products from two FMAs and a blend (one VFMADDSUB); out = a*b.
; once x86: vfm
; once x86: vfmaddsub
define void @kernel(ptr %out, ptr %a, ptr %b, ptr %c) {
entry:
  %x = load <8 x float>, ptr %a, align 16
  %y = load <8 x float>, ptr %b, align 16
  %re = shufflevector <8 x float> %y, <8 x float> poison, <8 x i32> <i32 0, i32 0, i32 2, i32 2, i32 4, i32 4, i32 6, i32 6>
  %im = shufflevector <8 x float> %y, <8 x float> poison, <8 x i32> <i32 1, i32 1, i32 3, i32 3, i32 5, i32 5, i32 7, i32 7>
  %sw = shufflevector <8 x float> %x, <8 x float> poison, <8 x i32> <i32 1, i32 0, i32 3, i32 2, i32 5, i32 4, i32 7, i32 6>
  %t = fmul <8 x float> %sw, %im
  %nt = fneg <8 x float> %t
  %m = call <8 x float> @llvm.fma.v8f32(<8 x float> %x, <8 x float> %re, <8 x float> %nt)
  %p = call <8 x float> @llvm.fma.v8f32(<8 x float> %x, <8 x float> %re, <8 x float> %t)
  %r = shufflevector <8 x float> %m, <8 x float> %p, <8 x i32> <i32 0, i32 9, i32 2, i32 11, i32 4, i32 13, i32 6, i32 15>
  store <8 x float> %r, ptr %out, align 16
  ret void
}

declare <8 x float> @llvm.fma.v8f32(<8 x float>, <8 x float>, <8 x float>)
