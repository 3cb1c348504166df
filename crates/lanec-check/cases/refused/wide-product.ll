; refused all: `mul` on `i128`
define i128 @kernel(i128 %a, i128 %b) {
  %r = mul i128 %a, %b
  ret i128 %r
}
