; data: int
; Four byte planes interleaved by two rounds of two-way zips (one ST4); out[4i..4i+4) = a[i], b[i], c[i], a[16+i].
; once arm: st4
define void @kernel(ptr %out, ptr %a, ptr %b, ptr %c) {
entry:
  %a2 = getelementptr inbounds i8, ptr %a, i64 16
  %p0 = load <16 x i8>, ptr %a, align 16
  %p1 = load <16 x i8>, ptr %b, align 16
  %p2 = load <16 x i8>, ptr %c, align 16
  %p3 = load <16 x i8>, ptr %a2, align 16
  %e = shufflevector <16 x i8> %p0, <16 x i8> %p2, <32 x i32> <i32 0, i32 16, i32 1, i32 17, i32 2, i32 18, i32 3, i32 19, i32 4, i32 20, i32 5, i32 21, i32 6, i32 22, i32 7, i32 23, i32 8, i32 24, i32 9, i32 25, i32 10, i32 26, i32 11, i32 27, i32 12, i32 28, i32 13, i32 29, i32 14, i32 30, i32 15, i32 31>
  %o = shufflevector <16 x i8> %p1, <16 x i8> %p3, <32 x i32> <i32 0, i32 16, i32 1, i32 17, i32 2, i32 18, i32 3, i32 19, i32 4, i32 20, i32 5, i32 21, i32 6, i32 22, i32 7, i32 23, i32 8, i32 24, i32 9, i32 25, i32 10, i32 26, i32 11, i32 27, i32 12, i32 28, i32 13, i32 29, i32 14, i32 30, i32 15, i32 31>
  %r = shufflevector <32 x i8> %e, <32 x i8> %o, <64 x i32> <i32 0, i32 32, i32 1, i32 33, i32 2, i32 34, i32 3, i32 35, i32 4, i32 36, i32 5, i32 37, i32 6, i32 38, i32 7, i32 39, i32 8, i32 40, i32 9, i32 41, i32 10, i32 42, i32 11, i32 43, i32 12, i32 44, i32 13, i32 45, i32 14, i32 46, i32 15, i32 47, i32 16, i32 48, i32 17, i32 49, i32 18, i32 50, i32 19, i32 51, i32 20, i32 52, i32 21, i32 53, i32 22, i32 54, i32 23, i32 55, i32 24, i32 56, i32 25, i32 57, i32 26, i32 58, i32 27, i32 59, i32 28, i32 60, i32 29, i32 61, i32 30, i32 62, i32 31, i32 63>
  store <64 x i8> %r, ptr %out, align 16
  ret void
}
