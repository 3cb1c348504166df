; The first three trips have no neighbour. The bound is a sum, which counts as no border, and must stop the middle too.
; data: int head=1..40 rest=0..50
; has x86: vpaddd
define void @kernel(ptr noalias %out, ptr noalias %in, i64 %head, i64 %rest) {
entry:
  %n = add nsw i64 %head, %rest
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
