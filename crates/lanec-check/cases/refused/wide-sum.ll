; refused all: `add` on `i128`
define i128 @kernel(i128 %a, i128 %b) {
  %r = add i128 %a, %b
  ret i128 %r
}
