; refused all: `fp128`
define fp128 @kernel(fp128 %a) {
  %r = fadd fp128 %a, %a
  ret fp128 %r
}
