; The bound is 2^60 + 2, which times 16 is the same as 2. The loop must still run until its other exit.
; data: int
define void @fill(ptr %out, ptr %count) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %left = phi i32 [ 6, %entry ], [ %fewer, %latch ]
  %place = getelementptr [4 x i32], ptr %out, i64 %i
  store i32 %left, ptr %place
  %fewer = sub i32 %left, 1
  %stop = icmp eq i32 %fewer, 0
  br i1 %stop, label %exit, label %latch
latch:
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, 1152921504606846978
  br i1 %done, label %exit, label %loop
exit:
  store i32 %fewer, ptr %count
  ret void
}
