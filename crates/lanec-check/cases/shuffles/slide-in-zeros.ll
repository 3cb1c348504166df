; data: int
; Moves 16 bytes up three lanes with zero fill (one EXT); out = 0,0,0,a[0..13).
; once arm: ext
define void @kernel(ptr %out, ptr %a, ptr %b, ptr %c) {
entry:
  %x = load <16 x i8>, ptr %a, align 16
  %r = shufflevector <16 x i8> %x, <16 x i8> zeroinitializer, <16 x i32> <i32 16, i32 16, i32 16, i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 9, i32 10, i32 11, i32 12>
  store <16 x i8> %r, ptr %out, align 16
  ret void
}
