; The first three trips have no neighbour. No test marks the end, so only the loop's own bound stops the middle.
; data: int n=1..90
; has x86: vpaddd
define void @kernel(ptr noalias %out, ptr noalias %in, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %has_neighbour = icmp sgt i64 %i, 2
  %before = add nsw i64 %i, -3
  %far = add nsw i64 %i, 5
  %other = select i1 %has_neighbour, i64 %before, i64 %far
  %own.at = getelementptr inbounds i32, ptr %in, i64 %i
  %other.at = getelementptr inbounds i32, ptr %in, i64 %other
  %own = load i32, ptr %own.at
  %neighbour = load i32, ptr %other.at
  %sum = add i32 %own, %neighbour
  %out.at = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 %sum, ptr %out.at
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
