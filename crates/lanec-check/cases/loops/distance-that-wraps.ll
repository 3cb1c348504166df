; Without `nsw` a step from near the greatest number wraps, and then wins.
; data: int n=1..200
define void @spread(ptr noalias %row, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %left = phi i32 [ 2147483640, %entry ], [ %best, %loop ]
  %place = getelementptr inbounds i32, ptr %row, i64 %i
  %cell = load i32, ptr %place
  %own = or i32 %cell, 2147483646
  %natural = and i32 %own, 2147483647
  %stepped = add i32 %left, 3
  %best = call i32 @llvm.smin.i32(i32 %stepped, i32 %natural)
  store i32 %best, ptr %place
  %next = add nuw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
