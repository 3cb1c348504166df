; Constants that need no memory, and their neighbours that do.

define <4 x i32> @shifted_byte() {
  ; has neon: movi
  ; lacks neon: adrp
  ret <4 x i32> splat (i32 43776)
}

define <8 x i16> @inverted_byte() {
  ; has neon: mvni
  ; lacks neon: adrp
  ret <8 x i16> splat (i16 -19)
}

define <2 x i32> @ones_shifted_in() {
  ; has neon: msl
  ret <2 x i32> splat (i32 5631)
}

define <2 x i64> @byte_mask() {
  ; has neon: movi
  ; lacks neon: adrp
  ret <2 x i64> splat (i64 -72056494543077121)
}

define <4 x float> @short_floats() {
  ; has neon: fmov
  ; lacks neon: adrp
  ret <4 x float> splat (float -2.5)
}

define double @short_double() {
  ; has neon: fmov
  ; lacks neon: adrp
  ret double 0.125
}

define float @negative_zero() {
  ; has neon: movi
  ; lacks neon: adrp
  ret float -0.0
}

define <8 x i16> @one_move() {
  ; has neon: dup
  ; lacks neon: adrp
  ret <8 x i16> splat (i16 12345)
}

define <4 x i32> @low_half() {
  ; has neon: movi
  ; lacks neon: adrp
  ret <4 x i32> <i32 255, i32 255, i32 0, i32 0>
}

define <2 x i64> @low_number() {
  ; has neon: fmov
  ; lacks neon: adrp
  ret <2 x i64> <i64 77, i64 0>
}

define double @long_double() {
  ; has neon: adrp
  ret double 0.1
}

define <4 x i32> @unlike_lanes() {
  ; has neon: adrp
  ret <4 x i32> <i32 1, i32 2, i32 3, i32 4>
}
