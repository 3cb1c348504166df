; lacks x86: mm
define i64 @sum(i64 %a, ptr %p) noimplicitfloat {
  %b = load i64, ptr %p
  %sum = add i64 %a, %b
  ret i64 %sum
}
