; The loop asks to be unrolled, and has a cycle in it that is no loop.
; data: int n=0..20
define void @kernel(ptr noalias %out, ptr noalias %in, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %from = getelementptr i32, ptr %in, i64 %i
  %x = load i32, ptr %from
  %odd = trunc i32 %x to i1
  br i1 %odd, label %halve, label %lower
halve:
  %a = phi i32 [ %x, %loop ], [ %less, %lower ]
  %half = lshr i32 %a, 1
  %small = icmp ult i32 %half, 1000
  br i1 %small, label %latch, label %lower
lower:
  %b = phi i32 [ %x, %loop ], [ %half, %halve ]
  %less = sub i32 %b, 3
  br label %halve
latch:
  %to = getelementptr i32, ptr %out, i64 %i
  store i32 %half, ptr %to
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done, !llvm.loop !0
done:
  ret void
}
!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unroll.count", i32 2}
