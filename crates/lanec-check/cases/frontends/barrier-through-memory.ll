; What clang makes of `asm volatile("" : "+r,m"(x) : : "memory")`.
define i32 @kept(ptr %p, i32 %x) {
  call void asm sideeffect "", "=*r|m,0,~{memory}"(ptr elementtype(i32) %p, i32 %x)
  %again = load i32, ptr %p
  ret i32 %again
}
