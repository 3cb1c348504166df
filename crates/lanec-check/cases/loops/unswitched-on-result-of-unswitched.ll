; Both loops are copied at once, and the second one's condition comes out of either copy of the first.
; data: n=1..9 mode=0..1
define void @kernel(ptr noalias %out, ptr noalias %in, i64 %n, i32 %mode) {
entry:
  %is_doubled = icmp eq i32 %mode, 1
  br label %first

first:
  %i = phi i64 [ 0, %entry ], [ %i.next, %first.latch ]
  %at = getelementptr i32, ptr %in, i64 %i
  %x = load i32, ptr %at
  br i1 %is_doubled, label %doubling, label %first.latch

doubling:
  %twice = shl i32 %x, 1
  store i32 %twice, ptr %at
  br label %first.latch

first.latch:
  %is_negative = icmp slt i32 %x, 0
  %i.next = add i64 %i, 1
  %has_more = icmp ult i64 %i.next, %n
  br i1 %has_more, label %first, label %second

second:
  %j = phi i64 [ 0, %first.latch ], [ %j.next, %second.latch ]
  br i1 %is_negative, label %storing, label %second.latch

storing:
  %to = getelementptr i64, ptr %out, i64 %j
  store i64 %j, ptr %to
  br label %second.latch

second.latch:
  %j.next = add i64 %j, 1
  %goes_on = icmp ult i64 %j.next, %n
  br i1 %goes_on, label %second, label %done

done:
  ret void
}
