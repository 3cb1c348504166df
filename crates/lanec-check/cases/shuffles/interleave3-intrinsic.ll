; data: int
; Three i16 planes joined with the interleave intrinsic and stored (one ST3); out[3i..3i+3) = a[i], b[i], c[i].
; once arm: st3
define void @kernel(ptr %out, ptr %a, ptr %b, ptr %c) {
entry:
  %x = load <8 x i16>, ptr %a, align 16
  %y = load <8 x i16>, ptr %b, align 16
  %z = load <8 x i16>, ptr %c, align 16
  %r = call <24 x i16> @llvm.vector.interleave3.v24i16(<8 x i16> %x, <8 x i16> %y, <8 x i16> %z)
  store <24 x i16> %r, ptr %out, align 16
  ret void
}

declare <24 x i16> @llvm.vector.interleave3.v24i16(<8 x i16>, <8 x i16>, <8 x i16>)
