; refused all: `bfloat`
define void @kernel(ptr %a) {
  %v = load <8 x bfloat>, ptr %a
  %r = fadd <8 x bfloat> %v, %v
  store <8 x bfloat> %r, ptr %a
  ret void
}
