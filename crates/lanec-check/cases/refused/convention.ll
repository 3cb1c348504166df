; refused all: `preserve_mostcc`
define preserve_mostcc void @kernel() {
  ret void
}
