; Extensions, upper halves and single lanes fold into the arithmetic that uses them.

define <16 x i16> @sum(<16 x i8> %a, <16 x i8> %b) {
  ; has neon: uaddl2
  ; lacks neon: ushll
  %x = zext <16 x i8> %a to <16 x i16>
  %y = zext <16 x i8> %b to <16 x i16>
  %r = add <16 x i16> %x, %y
  ret <16 x i16> %r
}

define <4 x i32> @mixed_sum(<4 x i16> %a, <4 x i16> %b) {
  ; has neon: addw
  %x = zext <4 x i16> %a to <4 x i32>
  %y = sext <4 x i16> %b to <4 x i32>
  %r = add <4 x i32> %x, %y
  ret <4 x i32> %r
}

define <4 x i64> @wide_difference(<4 x i64> %a, <4 x i32> %b) {
  ; has neon: ssubw2
  %y = sext <4 x i32> %b to <4 x i64>
  %r = sub <4 x i64> %a, %y
  ret <4 x i64> %r
}

define <8 x i32> @products(<8 x i32> %s, <8 x i16> %a, <8 x i16> %b) {
  ; has neon: smlal2
  %x = sext <8 x i16> %a to <8 x i32>
  %y = sext <8 x i16> %b to <8 x i32>
  %p = mul <8 x i32> %x, %y
  %r = add <8 x i32> %s, %p
  ret <8 x i32> %r
}

define <8 x i16> @distances(<8 x i16> %s, <8 x i8> %a, <8 x i8> %b) {
  ; has neon: uab
  %x = zext <8 x i8> %a to <8 x i16>
  %y = zext <8 x i8> %b to <8 x i16>
  %d = sub <8 x i16> %x, %y
  %m = call <8 x i16> @llvm.abs.v8i16(<8 x i16> %d, i1 false)
  %r = add <8 x i16> %s, %m
  ret <8 x i16> %r
}

define <8 x i16> @by_a_lane(<8 x i16> %s, <8 x i16> %a, <8 x i16> %b) {
  ; has neon: mls
  ; has neon: .h[5]
  %e = shufflevector <8 x i16> %b, <8 x i16> poison, <8 x i32> <i32 5, i32 5, i32 5, i32 5, i32 5, i32 5, i32 5, i32 5>
  %p = mul <8 x i16> %a, %e
  %r = sub <8 x i16> %s, %p
  ret <8 x i16> %r
}

define <2 x double> @fused_by_a_lane(<2 x double> %s, <2 x double> %a, <2 x double> %b) {
  ; has neon: fmls
  ; has neon: .d[1]
  %e = shufflevector <2 x double> %b, <2 x double> poison, <2 x i32> <i32 1, i32 1>
  %n = fneg <2 x double> %a
  %r = call <2 x double> @llvm.fma.v2f64(<2 x double> %n, <2 x double> %e, <2 x double> %s)
  ret <2 x double> %r
}

define float @scalar_by_a_lane(float %s, float %a, <4 x float> %b) {
  ; has neon: fmla
  ; has neon: .s[3]
  %e = extractelement <4 x float> %b, i32 3
  %r = call float @llvm.fma.f32(float %a, float %e, float %s)
  ret float %r
}

define <8 x i32> @shifted(<8 x i16> %a) {
  ; has neon: shll2
  %x = sext <8 x i16> %a to <8 x i32>
  %r = shl <8 x i32> %x, splat (i32 16)
  ret <8 x i32> %r
}

define <4 x i16> @shifted_and_narrowed(<4 x i32> %a) {
  ; has neon: shrn
  %s = ashr <4 x i32> %a, splat (i32 5)
  %r = trunc <4 x i32> %s to <4 x i16>
  ret <4 x i16> %r
}

define <8 x i16> @two_shifted_and_narrowed(<8 x i32> %a) {
  ; has neon: shrn2
  %s = lshr <8 x i32> %a, splat (i32 5)
  %r = trunc <8 x i32> %s to <8 x i16>
  ret <8 x i16> %r
}

define <4 x i16> @shifted_too_far_to_narrow(<4 x i32> %a) {
  %s = ashr <4 x i32> %a, splat (i32 21)
  %r = trunc <4 x i32> %s to <4 x i16>
  ret <4 x i16> %r
}

define <16 x i8> @scaled_and_rounded(<16 x i8> %a) {
  ; has neon: umull2
  ; has neon: rshrn2
  %x = zext <16 x i8> %a to <16 x i16>
  %p = mul <16 x i16> %x, splat (i16 77)
  %h = add <16 x i16> %p, splat (i16 32)
  %s = lshr <16 x i16> %h, splat (i16 6)
  %r = trunc <16 x i16> %s to <16 x i8>
  ret <16 x i8> %r
}

define <4 x i32> @accumulated_shift(<4 x i32> %s, <4 x i32> %a) {
  ; has neon: ssra
  %x = ashr <4 x i32> %a, splat (i32 3)
  %r = add <4 x i32> %x, %s
  ret <4 x i32> %r
}

define <2 x i64> @long_product(<2 x i64> %a, <2 x i64> %b) {
  %r = mul <2 x i64> %a, %b
  ret <2 x i64> %r
}

define <4 x i32> @pairs(<4 x i32> %a, <4 x i32> %b) {
  ; has neon: addp
  %e = shufflevector <4 x i32> %a, <4 x i32> %b, <4 x i32> <i32 0, i32 3, i32 4, i32 6>
  %o = shufflevector <4 x i32> %a, <4 x i32> %b, <4 x i32> <i32 1, i32 2, i32 5, i32 7>
  %r = add <4 x i32> %e, %o
  ret <4 x i32> %r
}

define <4 x i32> @not_pairs(<4 x i32> %a, <4 x i32> %b) {
  ; lacks neon: addp
  %e = shufflevector <4 x i32> %a, <4 x i32> %b, <4 x i32> <i32 0, i32 2, i32 4, i32 6>
  %o = shufflevector <4 x i32> %a, <4 x i32> %b, <4 x i32> <i32 1, i32 3, i32 5, i32 3>
  %r = add <4 x i32> %e, %o
  ret <4 x i32> %r
}

define double @one_pair(<2 x double> %a) {
  ; has neon: faddp
  %x = extractelement <2 x double> %a, i32 0
  %y = extractelement <2 x double> %a, i32 1
  %r = fadd double %x, %y
  ret double %r
}

define <4 x double> @doubled(<4 x float> %a) {
  ; has neon: fcvtl2
  %r = fpext <4 x float> %a to <4 x double>
  ret <4 x double> %r
}

define <4 x float> @halved(<4 x double> %a) {
  ; has neon: fcvtn2
  %r = fptrunc <4 x double> %a to <4 x float>
  ret <4 x float> %r
}
