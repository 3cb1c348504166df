; data: int
; A byte shuffle with zeros that equals one SHL by 16 on 32-bit lanes; each group of four becomes 0,0,x0,x1.
; once arm: shl
define void @kernel(ptr %out, ptr %a, ptr %b, ptr %c) {
entry:
  %x = load <16 x i8>, ptr %a, align 16
  %r = shufflevector <16 x i8> %x, <16 x i8> zeroinitializer, <16 x i32> <i32 16, i32 16, i32 0, i32 1, i32 16, i32 16, i32 4, i32 5, i32 16, i32 16, i32 8, i32 9, i32 16, i32 16, i32 12, i32 13>
  store <16 x i8> %r, ptr %out, align 16
  ret void
}
