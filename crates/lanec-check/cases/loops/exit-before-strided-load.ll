; The trip that leaves reads nothing, so no vector may take in the gap after the last element that is read.
; data: n=100..100 m=0..40
define void @kernel(ptr noalias %out, ptr noalias %in, i64 %n, i64 %m) {
entry:
  %eights = shl i64 %m, 3
  %stop = and i64 %eights, 56
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %body ]
  %stops = icmp eq i64 %i, %stop
  br i1 %stops, label %done, label %body
body:
  %from = getelementptr [2 x i32], ptr %in, i64 %i
  %x = load i32, ptr %from
  %to = getelementptr i32, ptr %out, i64 %i
  store i32 %x, ptr %to
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done, !llvm.loop !0
done:
  ret void
}
!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.vectorize.width", i32 8}
