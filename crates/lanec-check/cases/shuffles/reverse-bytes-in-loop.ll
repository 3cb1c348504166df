; data: int
; A full byte reversal in a hot loop (one TBL with a hoisted index); each of 256 16-byte blocks of a is reversed into out.
; has arm: tbl
define void @kernel(ptr %out, ptr %a, ptr %b, ptr %c) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %n, %loop ]
  %p = getelementptr inbounds <16 x i8>, ptr %a, i64 %i
  %q = getelementptr inbounds <16 x i8>, ptr %out, i64 %i
  %x = load <16 x i8>, ptr %p, align 16
  %r = shufflevector <16 x i8> %x, <16 x i8> poison, <16 x i32> <i32 15, i32 14, i32 13, i32 12, i32 11, i32 10, i32 9, i32 8, i32 7, i32 6, i32 5, i32 4, i32 3, i32 2, i32 1, i32 0>
  store <16 x i8> %r, ptr %q, align 16
  %n = add nuw i64 %i, 1
  %more = icmp ult i64 %n, 256
  br i1 %more, label %loop, label %done
done:
  ret void
}
