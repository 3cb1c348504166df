; Scalar instructions that do the work of two or three.

define i64 @shifted_sum(i64 %a, i64 %b) {
  ; has neon: lsl #7
  %s = shl i64 %b, 7
  %r = add i64 %s, %a
  ret i64 %r
}

define i32 @shifted_difference(i32 %a, i32 %b) {
  ; has neon: asr #9
  %s = ashr i32 %b, 9
  %r = sub i32 %a, %s
  ret i32 %r
}

define i64 @extended_sum(i64 %a, i32 %b) {
  ; has neon: sxtw #2
  %e = sext i32 %b to i64
  %s = shl i64 %e, 2
  %r = add i64 %a, %s
  ret i64 %r
}

define i32 @byte_difference(i32 %a, i8 %b) {
  ; has neon: sxtb
  %e = sext i8 %b to i32
  %r = sub i32 %a, %e
  ret i32 %r
}

define i64 @long_product(i32 %a, i32 %b, i64 %c) {
  ; has neon: smaddl
  %x = sext i32 %a to i64
  %y = sext i32 %b to i64
  %p = mul i64 %x, %y
  %r = add i64 %p, %c
  ret i64 %r
}

define i64 @mixed_product(i32 %a, i32 %b) {
  ; lacks neon: maddl
  %x = sext i32 %a to i64
  %y = zext i32 %b to i64
  %r = mul i64 %x, %y
  ret i64 %r
}

define i64 @long_product_by_number(i32 %a) {
  ; has neon: umaddl
  %x = zext i32 %a to i64
  %r = mul i64 %x, 4000000001
  ret i64 %r
}

define i32 @subtracted_product(i32 %a, i32 %b, i32 %c) {
  ; has neon: msub
  %p = mul i32 %a, %b
  %r = sub i32 %c, %p
  ret i32 %r
}

define i32 @field(i32 %a) {
  ; has neon: ubfx
  %s = lshr i32 %a, 5
  %r = and i32 %s, 127
  ret i32 %r
}

define i64 @signed_field(i64 %a) {
  ; has neon: sbfx
  %s = shl i64 %a, 11
  %r = ashr i64 %s, 40
  ret i64 %r
}

define i64 @placed_word(i32 %a) {
  ; has neon: sbfiz
  %e = sext i32 %a to i64
  %r = shl i64 %e, 40
  ret i64 %r
}

define i64 @funnel(i64 %a, i64 %b) {
  ; has neon: extr
  %h = shl i64 %a, 13
  %l = lshr i64 %b, 51
  %r = or i64 %h, %l
  ret i64 %r
}

define i32 @rotated(i32 %a, i32 %n) {
  ; has neon: ror
  %r = call i32 @llvm.fshl.i32(i32 %a, i32 %a, i32 %n)
  ret i32 %r
}

define i64 @low_word_of_a_long_sum(i64 %a, i64 %b) {
  %s = add i64 %a, %b
  %t = trunc i64 %s to i32
  %r = zext i32 %t to i64
  ret i64 %r
}

define i64 @awkward_number(i64 %a) {
  ; has neon: movk
  %r = xor i64 %a, 81985529216486895
  ret i64 %r
}

define i64 @ones(i64 %a) {
  ; has neon: cnt
  %r = call i64 @llvm.ctpop.i64(i64 %a)
  ret i64 %r
}
