; The ways in which a loop reaches memory.
; data: n=1..90

define void @consecutive(ptr noalias %y, ptr noalias %x, i64 %n) {
  ; plan: 1 consecutive load, 1 consecutive store
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %a.at = getelementptr inbounds float, ptr %x, i64 %i
  %a = load float, ptr %a.at
  %b = fmul float %a, %a
  %b.to = getelementptr inbounds float, ptr %y, i64 %i
  store float %b, ptr %b.to
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

define void @may_overlap(ptr %y, ptr %x, i64 %n) {
  ; plan: checks: 1 distance
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %a.at = getelementptr inbounds float, ptr %x, i64 %i
  %a = load float, ptr %a.at
  %b = fmul float %a, %a
  %b.to = getelementptr inbounds float, ptr %y, i64 %i
  store float %b, ptr %b.to
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

define void @may_overlap_in_two_widths(ptr %y, ptr %x, i64 %n) {
  ; plan: checks: 2 bounds
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %a.at = getelementptr inbounds i16, ptr %x, i64 %i
  %a = load i16, ptr %a.at
  %b = sext i16 %a to i32
  %b.to = getelementptr inbounds i32, ptr %y, i64 %i
  store i32 %b, ptr %b.to
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

define void @eight_behind(ptr noalias %y, ptr noalias %x, i64 %n) {
  ; plan: consecutive store
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %a.at = getelementptr inbounds float, ptr %y, i64 %i
  %a = load float, ptr %a.at
  %b = fmul float %a, %a
  %ahead = add nsw i64 %i, 8
  %b.to = getelementptr inbounds float, ptr %y, i64 %ahead
  store float %b, ptr %b.to
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

define void @reversed(ptr noalias %y, ptr noalias %x, i64 %n) {
  ; plan: reversed load
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %back = sub nsw i64 %n, %i
  %a.at = getelementptr inbounds float, ptr %x, i64 %back
  %a = load float, ptr %a.at
  %a.to = getelementptr inbounds float, ptr %y, i64 %i
  store float %a, ptr %a.to
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

define void @pairs(ptr noalias %y, ptr noalias %x, i64 %n) {
  ; plan: interleaved load
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %re.at = getelementptr inbounds [2 x float], ptr %x, i64 %i
  %re = load float, ptr %re.at
  %im.at = getelementptr inbounds float, ptr %re.at, i64 1
  %im = load float, ptr %im.at
  %b = fmul float %re, %im
  %b.to = getelementptr inbounds float, ptr %y, i64 %i
  store float %b, ptr %b.to
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

define void @to_pairs(ptr noalias %y, ptr noalias %x, i64 %n) {
  ; plan: interleaved store
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %a.at = getelementptr inbounds float, ptr %x, i64 %i
  %a = load float, ptr %a.at
  %b = fmul float %a, %a
  %a.to = getelementptr inbounds [2 x float], ptr %y, i64 %i
  store float %a, ptr %a.to
  %b.to = getelementptr inbounds float, ptr %a.to, i64 1
  store float %b, ptr %b.to
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

define void @long_records(ptr noalias %y, ptr noalias %x, i64 %n) {
  ; plan: transposed load
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %a.at = getelementptr inbounds [9 x float], ptr %x, i64 %i
  %a = load float, ptr %a.at
  %b.at = getelementptr inbounds float, ptr %a.at, i64 1
  %b = load float, ptr %b.at
  %c.at = getelementptr inbounds float, ptr %a.at, i64 2
  %c = load float, ptr %c.at
  %d.at = getelementptr inbounds float, ptr %a.at, i64 3
  %d = load float, ptr %d.at
  %e = fdiv float %a, %b
  %f = fdiv float %c, %d
  %g = fdiv float %e, %f
  %g.to = getelementptr inbounds float, ptr %y, i64 %i
  store float %g, ptr %g.to
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

define void @table(ptr noalias %y, ptr noalias %x, i64 %n, ptr noalias %table) {
; plan: vector:
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %a.at = getelementptr inbounds i8, ptr %x, i64 %i
  %a = load i8, ptr %a.at
  %k = zext i8 %a to i64
  %t.at = getelementptr inbounds float, ptr %table, i64 %k
  %t = load float, ptr %t.at
  %b = fdiv float 1.0, %t
  %c = fadd float %b, %t
  %d = fdiv float %b, %c
  %d.to = getelementptr inbounds float, ptr %y, i64 %i
  store float %d, ptr %d.to
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

define void @store_if(ptr noalias %y, ptr noalias %x, i64 %n) {
  ; plan x86: masked consecutive store
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %a.at = getelementptr inbounds float, ptr %x, i64 %i
  %a = load float, ptr %a.at
  %keeps = fcmp ogt float %a, 0.0
  br i1 %keeps, label %keep, label %latch
keep:
  %a.to = getelementptr inbounds float, ptr %y, i64 %i
  store float %a, ptr %a.to
  br label %latch
latch:
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

define void @wrapping_index(ptr noalias %y, ptr noalias %x, i64 %n, i8 %first) {
; plan: vector:
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = phi i8 [ %first, %entry ], [ %at.next, %loop ]
  %k = zext i8 %at to i64
  %a.at = getelementptr inbounds i32, ptr %x, i64 %k
  %a = load i32, ptr %a.at
  %a.to = getelementptr inbounds i32, ptr %y, i64 %i
  store i32 %a, ptr %a.to
  %at.next = add i8 %at, 1
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

define void @search(ptr noalias %y, ptr noalias %x, i64 %n) {
  ; plan: searches
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %a.at = getelementptr inbounds i8, ptr %x, i64 %i
  %a = load i8, ptr %a.at
  %found = icmp eq i8 %a, 0
  br i1 %found, label %done, label %latch
latch:
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  store i64 %i, ptr %y
  ret void
}

define void @each_element_twice(ptr noalias %y, ptr noalias %x, i64 %n) {
  ; plan: 1 repeated load
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %next = add nuw nsw i64 %i, 1
  %half = lshr i64 %i, 1
  %b.at = getelementptr inbounds float, ptr %x, i64 %half
  %b = load float, ptr %b.at
  %b.to = getelementptr inbounds float, ptr %y, i64 %i
  store float %b, ptr %b.to
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

define void @four_elements_in_turn(ptr noalias %y, ptr noalias %x, i64 %n) {
  ; plan: 1 repeated load
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %next = add nuw nsw i64 %i, 1
  %turn = and i64 %i, 3
  %b.at = getelementptr inbounds float, ptr %x, i64 %turn
  %b = load float, ptr %b.at
  %b.to = getelementptr inbounds float, ptr %y, i64 %i
  store float %b, ptr %b.to
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

define void @six_short_fields(ptr noalias %y, ptr noalias %x, i64 %n) {
  ; plan x86: 1 interleaved load
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %next = add nuw nsw i64 %i, 1
  %first = mul nuw nsw i64 %i, 6
  %third = add nuw nsw i64 %first, 2
  %last = add nuw nsw i64 %first, 5
  %a.at = getelementptr inbounds i16, ptr %x, i64 %first
  %a = load i16, ptr %a.at
  %c.at = getelementptr inbounds i16, ptr %x, i64 %third
  %c = load i16, ptr %c.at
  %d.at = getelementptr inbounds i16, ptr %x, i64 %last
  %d = load i16, ptr %d.at
  %sum = add i16 %a, %c
  %b = sub i16 %sum, %d
  %b.to = getelementptr inbounds i16, ptr %y, i64 %i
  store i16 %b, ptr %b.to
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

define void @clamped_neighbours(ptr noalias %y, ptr noalias %x, i64 %n) {
  ; plan: 2 consecutive loads
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %next = add nuw nsw i64 %i, 1
  %before = add nsw i64 %i, -1
  %left = call i64 @llvm.smax.i64(i64 %before, i64 0)
  %is_inside = icmp slt i64 %next, %n
  %right = select i1 %is_inside, i64 %next, i64 %i
  %a.at = getelementptr inbounds float, ptr %x, i64 %left
  %a = load float, ptr %a.at
  %c.at = getelementptr inbounds float, ptr %x, i64 %right
  %c = load float, ptr %c.at
  %b = fsub float %c, %a
  %b.to = getelementptr inbounds float, ptr %y, i64 %i
  store float %b, ptr %b.to
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

define void @wrapped_neighbours(ptr noalias %y, ptr noalias %x, i64 %n) {
  ; plan: 2 consecutive loads
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %next = add nuw nsw i64 %i, 1
  %turned = add nsw i64 %i, %n
  %before = add nsw i64 %turned, -1
  %left = srem i64 %before, %n
  %right = srem i64 %next, %n
  %a.at = getelementptr inbounds float, ptr %x, i64 %left
  %a = load float, ptr %a.at
  %c.at = getelementptr inbounds float, ptr %x, i64 %right
  %c = load float, ptr %c.at
  %b = fsub float %c, %a
  %b.to = getelementptr inbounds float, ptr %y, i64 %i
  store float %b, ptr %b.to
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

@digits = internal constant [16 x i8] c"0123456789abcdef"

define void @small_table(ptr noalias %y, ptr noalias %x, i64 %n) {
  ; plan: table load
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %a.at = getelementptr inbounds i8, ptr %x, i64 %i
  %a = load i8, ptr %a.at
  %high = lshr i8 %a, 4
  %index = zext i8 %high to i64
  %digit.at = getelementptr inbounds i8, ptr @digits, i64 %index
  %digit = load i8, ptr %digit.at
  %digit.to = getelementptr inbounds i8, ptr %y, i64 %i
  store i8 %digit, ptr %digit.to
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

define void @check_that_falls_through(ptr noalias %y, i64 %n) {
  ; plan: vector
entry:
  %length = or i64 %n, 1024
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %checked ]
  %is_outside = icmp uge i64 %i, %length
  br i1 %is_outside, label %fail, label %checked
fail:
  call void @llvm.trap()
  br label %checked
checked:
  %to = getelementptr inbounds i32, ptr %y, i64 %i
  store i32 7, ptr %to
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
