; A truncation whose flag says that the values fit packs them without clearing their upper bits first.

define void @unsigned_quotients(ptr %x, ptr %out) {
  ; lacks avx2: vpand
  %wide = load <32 x i16>, ptr %x, align 2
  %high = udiv <32 x i16> %wide, splat (i16 257)
  %narrow = trunc nuw <32 x i16> %high to <32 x i8>
  store <32 x i8> %narrow, ptr %out, align 1
  ret void
}

define void @unsigned_in_two_steps(ptr %x, ptr %out) {
  ; data: x=i32:0..255
  ; lacks avx2: vpand
  %wide = load <32 x i32>, ptr %x, align 4
  %narrow = trunc nuw <32 x i32> %wide to <32 x i8>
  store <32 x i8> %narrow, ptr %out, align 1
  ret void
}

define void @signed_in_two_steps(ptr %x, ptr %out) {
  ; data: x=i32:-128..127
  ; lacks avx2: vpand
  %wide = load <32 x i32>, ptr %x, align 4
  %narrow = trunc nsw <32 x i32> %wide to <32 x i8>
  store <32 x i8> %narrow, ptr %out, align 1
  ret void
}
