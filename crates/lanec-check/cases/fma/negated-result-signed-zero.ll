; data: f32
; Negating an FMA result is not VFNMSUB: fma(a, 1, -a) is +0 for finite a, so all 8 lanes of out are -0.
; lacks x86: vfnm
define void @kernel(ptr %out, ptr %a, ptr %b, ptr %c) {
entry:
  %x = load <8 x float>, ptr %a, align 16
  store volatile <8 x float> <float 1.0, float 1.0, float 1.0, float 1.0, float 1.0, float 1.0, float 1.0, float 1.0>, ptr %out, align 32
  %one = load volatile <8 x float>, ptr %out, align 32
  %n = fneg <8 x float> %x
  %p = call <8 x float> @llvm.fma.v8f32(<8 x float> %x, <8 x float> %one, <8 x float> %n)
  %r = fneg <8 x float> %p
  store <8 x float> %r, ptr %out, align 16
  ret void
}

declare <8 x float> @llvm.fma.v8f32(<8 x float>, <8 x float>, <8 x float>)
