; The least of a cell and of its neighbour after a step. Most cells hold the greatest number, which a step would overflow.
; data: int n=1..200
; has x86: vpminsd
; has arm: smin
define void @spread(ptr noalias %row, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %left = phi i32 [ 0, %entry ], [ %best, %loop ]
  %place = getelementptr inbounds i32, ptr %row, i64 %i
  %cell = load i32, ptr %place
  %low = and i32 %cell, 127
  %is.blocked = icmp ugt i32 %low, 20
  %own = select i1 %is.blocked, i32 2147483647, i32 %low
  %stepped = add nsw i32 %left, 3
  %best = call i32 @llvm.smin.i32(i32 %stepped, i32 %own)
  store i32 %best, ptr %place
  %next = add nuw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
