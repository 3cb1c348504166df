; Substitution forwards and then backwards, in systems that lie side by side. A pitch may be one short of the columns.
; data: int n=2..6 columns=8..20 excess=-1..1
; has x86: vpsubd
; has x86: vpxor
define void @kernel(ptr %table, i64 %n, i64 %columns, i64 %excess) {
entry:
  %sum = add nsw i64 %columns, %excess
  %pitch = freeze i64 %sum
  %last = add nsw i64 %n, -1
  br label %column

column:
  %j = phi i64 [ 0, %entry ], [ %j.next, %column.end ]
  %top = getelementptr inbounds i32, ptr %table, i64 %j
  br label %down

down:
  %i = phi i64 [ 0, %column ], [ %i.next, %down ]
  %above = phi i32 [ 1, %column ], [ %reduced, %down ]
  %i.start = mul nsw i64 %i, %pitch
  %i.at = getelementptr inbounds i32, ptr %top, i64 %i.start
  %given = load i32, ptr %i.at
  %reduced = sub i32 %given, %above
  store i32 %reduced, ptr %i.at
  %i.next = add nuw nsw i64 %i, 1
  %goes_down = icmp slt i64 %i.next, %n
  br i1 %goes_down, label %down, label %up

up:
  %k = phi i64 [ %last, %down ], [ %k.next, %up ]
  %below = phi i32 [ 0, %down ], [ %halved, %up ]
  %k.start = mul nsw i64 %k, %pitch
  %k.at = getelementptr inbounds i32, ptr %top, i64 %k.start
  %old = load i32, ptr %k.at
  %solved = xor i32 %old, %below
  %halved = lshr i32 %solved, 1
  store i32 %solved, ptr %k.at
  %k.next = add nsw i64 %k, -1
  %goes_up = icmp sgt i64 %k, 0
  br i1 %goes_up, label %up, label %column.end

column.end:
  %j.next = add nuw nsw i64 %j, 1
  %has_columns = icmp slt i64 %j.next, %columns
  br i1 %has_columns, label %column, label %done

done:
  ret void
}
