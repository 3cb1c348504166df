; data: int
; Eight bytes picked from four registers by extract and insert (one four-register TBL); out = a[9], b[2], c[14], a[23], b[5], a[0], a[30], c[3].
; once arm: tbl
define void @kernel(ptr %out, ptr %a, ptr %b, ptr %c) {
entry:
  %a2 = getelementptr inbounds i8, ptr %a, i64 16
  %v0 = load <16 x i8>, ptr %a, align 16
  %v1 = load <16 x i8>, ptr %b, align 16
  %v2 = load <16 x i8>, ptr %c, align 16
  %v3 = load <16 x i8>, ptr %a2, align 16
  %e0 = extractelement <16 x i8> %v0, i64 9
  %r0 = insertelement <8 x i8> poison, i8 %e0, i64 0
  %e1 = extractelement <16 x i8> %v1, i64 2
  %r1 = insertelement <8 x i8> %r0, i8 %e1, i64 1
  %e2 = extractelement <16 x i8> %v2, i64 14
  %r2 = insertelement <8 x i8> %r1, i8 %e2, i64 2
  %e3 = extractelement <16 x i8> %v3, i64 7
  %r3 = insertelement <8 x i8> %r2, i8 %e3, i64 3
  %e4 = extractelement <16 x i8> %v1, i64 5
  %r4 = insertelement <8 x i8> %r3, i8 %e4, i64 4
  %e5 = extractelement <16 x i8> %v0, i64 0
  %r5 = insertelement <8 x i8> %r4, i8 %e5, i64 5
  %e6 = extractelement <16 x i8> %v3, i64 14
  %r6 = insertelement <8 x i8> %r5, i8 %e6, i64 6
  %e7 = extractelement <16 x i8> %v2, i64 3
  %r7 = insertelement <8 x i8> %r6, i8 %e7, i64 7
  store <8 x i8> %r7, ptr %out, align 8
  ret void
}
