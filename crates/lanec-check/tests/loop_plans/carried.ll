; The values that go from one trip to the next.
; data: n=1..90

define void @sum(ptr noalias %y, ptr noalias %x, i64 %n) {
  ; plan: 1 total
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %old = phi float [ 0.0, %entry ], [ %new, %loop ]
  %a.at = getelementptr inbounds float, ptr %x, i64 %i
  %a = load float, ptr %a.at
  %new = fadd reassoc float %old, %a
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  store float %new, ptr %y
  ret void
}

define void @sum_of_bytes(ptr noalias %y, ptr noalias %x, i64 %n) {
  ; plan: widening sum
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %old = phi i32 [ 0, %entry ], [ %new, %loop ]
  %a.at = getelementptr inbounds i8, ptr %x, i64 %i
  %a = load i8, ptr %a.at
  %b = zext i8 %a to i32
  %new = add i32 %old, %b
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  store i32 %new, ptr %y
  ret void
}

define void @sum_of_squares(ptr noalias %y, ptr noalias %x, i64 %n) {
  ; plan: widening sum
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %old = phi i32 [ 0, %entry ], [ %new, %loop ]
  %a.at = getelementptr inbounds i16, ptr %x, i64 %i
  %a = load i16, ptr %a.at
  %b = sext i16 %a to i32
  %c = mul nsw i32 %b, %b
  %new = add i32 %old, %c
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  store i32 %new, ptr %y
  ret void
}

define void @place_of_greatest(ptr noalias %y, ptr noalias %x, i64 %n) {
  ; plan: 1 extreme
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %best = phi float [ 0.0, %entry ], [ %best.next, %loop ]
  %place = phi i64 [ -1, %entry ], [ %place.next, %loop ]
  %a.at = getelementptr inbounds float, ptr %x, i64 %i
  %a = load float, ptr %a.at
  %wins = fcmp ogt float %a, %best
  %best.next = select i1 %wins, float %a, float %best
  %place.next = select i1 %wins, i64 %i, i64 %place
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  store i64 %place.next, ptr %y
  ret void
}

define void @last_negative(ptr noalias %y, ptr noalias %x, i64 %n) {
  ; plan: last matching value
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %old = phi i64 [ -1, %entry ], [ %new, %loop ]
  %a.at = getelementptr inbounds i32, ptr %x, i64 %i
  %a = load i32, ptr %a.at
  %matches = icmp slt i32 %a, 0
  %new = select i1 %matches, i64 %i, i64 %old
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  store i64 %new, ptr %y
  ret void
}

define void @differences(ptr noalias %y, ptr noalias %x, i64 %n) {
  ; plan: previous value
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %old = phi i32 [ 0, %entry ], [ %a, %loop ]
  %a.at = getelementptr inbounds i32, ptr %x, i64 %i
  %a = load i32, ptr %a.at
  %b = sub i32 %a, %old
  %b.to = getelementptr inbounds i32, ptr %y, i64 %i
  store i32 %b, ptr %b.to
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

define void @running_sum(ptr noalias %y, ptr noalias %x, i64 %n) {
  ; plan: running total
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %old = phi i16 [ 0, %entry ], [ %new, %loop ]
  %a.at = getelementptr inbounds i16, ptr %x, i64 %i
  %a = load i16, ptr %a.at
  %new = add i16 %old, %a
  %new.to = getelementptr inbounds i16, ptr %y, i64 %i
  store i16 %new, ptr %new.to
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

define void @ordered_sum_of_slow_terms(ptr noalias %y, ptr noalias %x, i64 %n) {
  ; plan: lane-by-lane chain
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %old = phi float [ 0.0, %entry ], [ %new, %loop ]
  %a.at = getelementptr inbounds float, ptr %x, i64 %i
  %a = load float, ptr %a.at
  %b = fdiv float 1.0, %a
  %c = fadd float %a, %b
  %d = fdiv float %b, %c
  %e = fdiv float %d, %a
  %f = fdiv float %c, %e
  %new = fadd float %old, %f
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  store float %new, ptr %y
  ret void
}

define void @congruential_generator(ptr noalias %y, i32 %seed, i64 %n) {
  ; plan: affine recurrence
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %old = phi i32 [ %seed, %entry ], [ %new, %loop ]
  %scaled = mul i32 %old, 69069
  %new = add i32 %scaled, 1
  %upper = lshr i32 %new, 8
  %upper.to = getelementptr inbounds i32, ptr %y, i64 %i
  store i32 %upper, ptr %upper.to
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

define void @extremes_of_pairs(ptr noalias %y, ptr noalias %x, i64 %n) {
  ; plan: 1 consecutive load
  ; plan: 1 total
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %left = phi i32 [ 0, %entry ], [ %left.new, %loop ]
  %right = phi i32 [ 0, %entry ], [ %right.new, %loop ]
  %a.at = getelementptr inbounds [2 x i32], ptr %x, i64 %i, i64 0
  %b.at = getelementptr inbounds [2 x i32], ptr %x, i64 %i, i64 1
  %a = load i32, ptr %a.at
  %b = load i32, ptr %b.at
  %left.new = call i32 @llvm.smax.i32(i32 %left, i32 %a)
  %right.new = call i32 @llvm.smax.i32(i32 %right, i32 %b)
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  %spread = sub i32 %left.new, %right.new
  store i32 %spread, ptr %y
  ret void
}

define void @pair_of_sums_in_order(ptr noalias %y, ptr noalias %x, i64 %n) {
  ; plan: packed
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %even = phi double [ 0.0, %entry ], [ %even.new, %loop ]
  %odd = phi double [ 1.0, %entry ], [ %odd.new, %loop ]
  %a.at = getelementptr inbounds [2 x double], ptr %x, i64 %i, i64 0
  %b.at = getelementptr inbounds [2 x double], ptr %x, i64 %i, i64 1
  %a = load double, ptr %a.at
  %b = load double, ptr %b.at
  %even.new = fadd double %even, %a
  %odd.new = fadd double %odd, %b
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  %difference = fsub double %even.new, %odd.new
  store double %difference, ptr %y
  ret void
}
