; data: f32
; The addend is negated by an integer xor on two 64-bit halves (one VFMSUB); out = a*b - c, 4 lanes, fused.
; once x86: vfmsub
; lacks x86: xor
define void @kernel(ptr %out, ptr %a, ptr %b, ptr %c) {
entry:
  %x = load <4 x float>, ptr %a, align 16
  %y = load <4 x float>, ptr %b, align 16
  %lo = load i64, ptr %c, align 16
  %c2 = getelementptr inbounds i8, ptr %c, i64 8
  %hi = load i64, ptr %c2, align 8
  %nlo = xor i64 %lo, -9223372034707292160
  %nhi = xor i64 %hi, -9223372034707292160
  %v0 = insertelement <2 x i64> poison, i64 %nlo, i64 0
  %v1 = insertelement <2 x i64> %v0, i64 %nhi, i64 1
  %nz = bitcast <2 x i64> %v1 to <4 x float>
  %r = call <4 x float> @llvm.fma.v4f32(<4 x float> %x, <4 x float> %y, <4 x float> %nz)
  store <4 x float> %r, ptr %out, align 16
  ret void
}

declare <4 x float> @llvm.fma.v4f32(<4 x float>, <4 x float>, <4 x float>)
