; x86 shifts 16-bit lanes by one count in one instruction.
; data: int n=0..15
define <16 x i16> @kernel(<16 x i16> %a, i16 %n) {
  ; once x86: vpsra
  %v = insertelement <16 x i16> poison, i16 %n, i32 0
  %s = shufflevector <16 x i16> %v, <16 x i16> poison, <16 x i32> zeroinitializer
  %r = ashr <16 x i16> %a, %s
  ret <16 x i16> %r
}
