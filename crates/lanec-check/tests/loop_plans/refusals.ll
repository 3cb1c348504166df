; Loops that stay scalar. They are explained, and not run.

define void @calls(ptr noalias %y, ptr noalias %x, i64 %n) {
  ; plan: it calls `report`
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %a.at = getelementptr inbounds i32, ptr %x, i64 %i
  %a = load i32, ptr %a.at
  call void @report(i32 %a)
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

define void @volatile(ptr noalias %y, ptr noalias %x, i64 %n) {
  ; plan: is volatile
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %a.at = getelementptr inbounds float, ptr %x, i64 %i
  %a = load volatile float, ptr %a.at
  %b = fmul float %a, %a
  %b.to = getelementptr inbounds float, ptr %y, i64 %i
  store float %b, ptr %b.to
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

define void @ordered_sum(ptr noalias %y, ptr noalias %x, i64 %n) {
  ; plan: taken in order
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %old = phi float [ 0.0, %entry ], [ %new, %loop ]
  %a.at = getelementptr inbounds float, ptr %x, i64 %i
  %a = load float, ptr %a.at
  %new = fadd float %old, %a
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  store float %new, ptr %y
  ret void
}

define void @hash(ptr noalias %y, ptr noalias %x, i64 %n) {
  ; plan: needs a result of the one before
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %old = phi i32 [ 0, %entry ], [ %new, %loop ]
  %a.at = getelementptr inbounds i32, ptr %x, i64 %i
  %a = load i32, ptr %a.at
  %b = mul i32 %old, 31
  %new = xor i32 %b, %a
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  store i32 %new, ptr %y
  ret void
}

define void @histogram(ptr noalias %y, ptr noalias %x, i64 %n) {
  ; plan: write the results to another array
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %a.at = getelementptr inbounds i8, ptr %x, i64 %i
  %a = load i8, ptr %a.at
  %k = zext i8 %a to i64
  %old.at = getelementptr inbounds i32, ptr %y, i64 %k
  %old = load i32, ptr %old.at
  %new = add i32 %old, 1
  store i32 %new, ptr %old.at
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

define void @unbounded_table(ptr %y, ptr %x, i64 %n, ptr %table) {
  ; plan: `restrict` or `noalias`
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %k.at = getelementptr inbounds i64, ptr %x, i64 %i
  %k = load i64, ptr %k.at
  %a.at = getelementptr inbounds i64, ptr %table, i64 %k
  %a = load i64, ptr %a.at
  %a.to = getelementptr inbounds i64, ptr %y, i64 %i
  store i64 %a, ptr %a.to
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

define void @copy_up_to_zero(ptr noalias %y, ptr noalias %x, i64 %n) {
  ; plan: may leave early
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %a.at = getelementptr inbounds i8, ptr %x, i64 %i
  %a = load i8, ptr %a.at
  %ends = icmp eq i8 %a, 0
  br i1 %ends, label %done, label %latch
latch:
  %a.to = getelementptr inbounds i8, ptr %y, i64 %i
  store i8 %a, ptr %a.to
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

define void @copy_string(ptr noalias %y, ptr noalias %x, i64 %n) {
  ; plan: isn't known when it starts
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %a.at = getelementptr inbounds i8, ptr %x, i64 %i
  %a = load i8, ptr %a.at
  %a.to = getelementptr inbounds i8, ptr %y, i64 %i
  store i8 %a, ptr %a.to
  %next = add nuw nsw i64 %i, 1
  %more = icmp ne i8 %a, 0
  br i1 %more, label %loop, label %done
done:
  ret void
}

define void @switch_out(ptr noalias %y, ptr noalias %x, i64 %n) {
  ; plan: no plain branch
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %a.at = getelementptr inbounds i32, ptr %x, i64 %i
  %a = load i32, ptr %a.at
  switch i32 %a, label %latch [ i32 0, label %done i32 9, label %done i32 70, label %done ]
latch:
  %a.to = getelementptr inbounds i32, ptr %y, i64 %i
  store i32 %a, ptr %a.to
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

define void @far_apart(ptr noalias %y, ptr noalias %x, i64 %n) {
  ; plan: no faster
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %a.at = getelementptr inbounds [9 x i64], ptr %x, i64 %i
  %a = load i64, ptr %a.at
  %a.to = getelementptr inbounds [7 x i64], ptr %y, i64 %i
  store i64 %a, ptr %a.to
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

declare void @report(i32)
