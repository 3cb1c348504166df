; refused all: inline assembly
define void @kernel() {
  call void asm sideeffect "nop", ""()
  ret void
}
