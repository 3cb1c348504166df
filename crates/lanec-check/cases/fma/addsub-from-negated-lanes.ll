; data: f32
; Alternating FMA spelled by negating the even lanes of the addend (one VFMADDSUB); out = a*b - c in even lanes, a*b + c in odd lanes.
; once x86: vfmaddsub
define void @kernel(ptr %out, ptr %a, ptr %b, ptr %c) {
entry:
  %x = load <8 x float>, ptr %a, align 16
  %y = load <8 x float>, ptr %b, align 16
  %z = load <8 x float>, ptr %c, align 16
  %nz = fneg <8 x float> %z
  %alt = shufflevector <8 x float> %nz, <8 x float> %z, <8 x i32> <i32 0, i32 9, i32 2, i32 11, i32 4, i32 13, i32 6, i32 15>
  %r = call <8 x float> @llvm.fma.v8f32(<8 x float> %x, <8 x float> %y, <8 x float> %alt)
  store <8 x float> %r, ptr %out, align 16
  ret void
}

declare <8 x float> @llvm.fma.v8f32(<8 x float>, <8 x float>, <8 x float>)
