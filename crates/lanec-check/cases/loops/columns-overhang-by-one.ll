; With a pitch one short of the columns, the last column lies on the first, a row further down.
; data: n=8..8 excess=-1..0 rows=3..9
define void @kernel(ptr %table, i64 %n, i64 %excess, i64 %rows) {
entry:
  %pitch = add nsw i64 %n, %excess
  br label %column

column:
  %j = phi i64 [ 0, %entry ], [ %j.next, %column.end ]
  br label %row

row:
  %i = phi i64 [ 0, %column ], [ %i.next, %row ]
  %hash = phi i32 [ 1, %column ], [ %hash.next, %row ]
  %start = mul nsw i64 %i, %pitch
  %index = add nsw i64 %start, %j
  %at = getelementptr inbounds i32, ptr %table, i64 %index
  %old = load i32, ptr %at
  %scaled = mul i32 %hash, 31
  %hash.next = xor i32 %scaled, %old
  store i32 %hash.next, ptr %at
  %i.next = add nuw nsw i64 %i, 1
  %has_rows = icmp slt i64 %i.next, %rows
  br i1 %has_rows, label %row, label %column.end

column.end:
  %j.next = add nuw nsw i64 %j, 1
  %has_columns = icmp slt i64 %j.next, %n
  br i1 %has_columns, label %column, label %done

done:
  ret void
}
