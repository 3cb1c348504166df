; The mask has 64-bit lanes, though the scalar that is taken from it or put in it is an i1.
; data: int i=0..15
define i1 @take(<16 x i64> %a, <16 x i64> %b, i32 %i) {
  %m = icmp slt <16 x i64> %a, %b
  %r = extractelement <16 x i1> %m, i32 %i
  ret i1 %r
}

define <32 x i64> @put(<32 x i64> %a, <32 x i64> %b, i1 %bit, i32 %i) {
  %m = icmp slt <32 x i64> %a, %b
  %n = insertelement <32 x i1> %m, i1 %bit, i32 %i
  %r = select <32 x i1> %n, <32 x i64> %a, <32 x i64> %b
  ret <32 x i64> %r
}
