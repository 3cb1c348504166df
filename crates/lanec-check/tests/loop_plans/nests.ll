; Nests, and which of their loops go across the lanes.
; data: n=1..20 m=1..20

define void @filter(ptr noalias %y, ptr noalias %x, i64 %n, i64 %m) {
  ; plan: through its inner loops
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %after ]
  br label %inner
inner:
  %k = phi i64 [ 0, %loop ], [ %k.next, %inner ]
  %old = phi float [ 0.0, %loop ], [ %new, %inner ]
  %near = add nsw i64 %i, %k
  %a.at = getelementptr inbounds float, ptr %x, i64 %near
  %a = load float, ptr %a.at
  %new = fadd float %old, %a
  %k.next = add nuw nsw i64 %k, 1
  %k.more = icmp slt i64 %k.next, %m
  br i1 %k.more, label %inner, label %after
after:
  %new.to = getelementptr inbounds float, ptr %y, i64 %i
  store float %new, ptr %new.to
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

define void @steps_to_shrink(ptr noalias %y, ptr noalias %x, i64 %n) {
  ; plan: through its inner loops
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %after ]
  %a.at = getelementptr inbounds float, ptr %x, i64 %i
  %a = load float, ptr %a.at
  br label %inner
inner:
  %left = phi float [ %a, %loop ], [ %less, %inner ]
  %steps = phi i32 [ 0, %loop ], [ %count, %inner ]
  %less = fmul float %left, 0.75
  %count = add i32 %steps, 1
  %large = fcmp ogt float %less, 0.5
  %patient = icmp ult i32 %count, 20
  %again = and i1 %large, %patient
  br i1 %again, label %inner, label %after
after:
  %count.to = getelementptr inbounds i32, ptr %y, i64 %i
  store i32 %count, ptr %count.to
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

define void @down_the_columns(ptr noalias %y, ptr noalias %x, i64 %n, i64 %m) {
  ; plan: change places
  ; plan: consecutive store
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %after ]
  br label %inner
inner:
  %k = phi i64 [ 0, %loop ], [ %k.next, %inner ]
  %place.row = mul nsw i64 %k, %n
  %place = add nsw i64 %place.row, %i
  %a.at = getelementptr inbounds float, ptr %x, i64 %place
  %a = load float, ptr %a.at
  %b = fmul float %a, %a
  %b.to = getelementptr inbounds float, ptr %y, i64 %place
  store float %b, ptr %b.to
  %k.next = add nuw nsw i64 %k, 1
  %k.more = icmp slt i64 %k.next, %m
  br i1 %k.more, label %inner, label %after
after:
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

define void @product(ptr %y, ptr %x, ptr %z, i64 %n, i64 %m) {
  ; plan: run together
  ; plan: stay in registers
  ; plan: through its inner loops
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %after ]
  br label %inner
inner:
  %k = phi i64 [ 0, %loop ], [ %k.next, %row ]
  %left.row = mul nsw i64 %i, %m
  %left = add nsw i64 %left.row, %k
  %a.at = getelementptr inbounds float, ptr %x, i64 %left
  %a = load float, ptr %a.at
  br label %innermost
innermost:
  %j = phi i64 [ 0, %inner ], [ %j.next, %innermost ]
  %right.row = mul nsw i64 %k, %m
  %right = add nsw i64 %right.row, %j
  %b.at = getelementptr inbounds float, ptr %z, i64 %right
  %b = load float, ptr %b.at
  %term = fmul float %a, %b
  %place.row = mul nsw i64 %i, %m
  %place = add nsw i64 %place.row, %j
  %c.at = getelementptr inbounds float, ptr %y, i64 %place
  %c = load float, ptr %c.at
  %new = fadd float %c, %term
  store float %new, ptr %c.at
  %j.next = add nuw nsw i64 %j, 1
  %j.more = icmp slt i64 %j.next, %m
  br i1 %j.more, label %innermost, label %row
row:
  %k.next = add nuw nsw i64 %k, 1
  %k.more = icmp slt i64 %k.next, %m
  br i1 %k.more, label %inner, label %after
after:
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

define void @total_in_memory(ptr %y, ptr %x, i64 %n) {
  ; plan: stay in registers
  ; plan: 1 total
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %a.at = getelementptr inbounds i32, ptr %x, i64 %i
  %a = load i32, ptr %a.at
  %old = load i32, ptr %y
  %new = add i32 %old, %a
  store i32 %new, ptr %y
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

define void @own_array(ptr noalias %y, ptr noalias %x, i64 %n, i64 %m) {
  ; plan: private load
entry:
  %own = alloca [20 x float]
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  call void @llvm.lifetime.start.p0(ptr %own)
  br label %inner
inner:
  %k = phi i64 [ 0, %loop ], [ %k.next, %inner ]
  %old = phi float [ 1.0, %loop ], [ %new, %inner ]
  %place.row = mul nsw i64 %k, %n
  %place = add nsw i64 %place.row, %i
  %a.at = getelementptr inbounds float, ptr %x, i64 %place
  %a = load float, ptr %a.at
  %new = fdiv float %a, %old
  %new.to = getelementptr inbounds float, ptr %own, i64 %k
  store float %new, ptr %new.to
  %k.next = add nuw nsw i64 %k, 1
  %k.more = icmp slt i64 %k.next, %m
  br i1 %k.more, label %inner, label %after
after:
  br label %backwards
backwards:
  %j = phi i64 [ 0, %after ], [ %j.next, %backwards ]
  %later = phi float [ 1.0, %after ], [ %rest, %backwards ]
  %back = sub nsw i64 %k, %j
  %b.at = getelementptr inbounds float, ptr %own, i64 %back
  %b = load float, ptr %b.at
  %rest = fdiv float %b, %later
  %j.next = add nuw nsw i64 %j, 1
  %j.more = icmp slt i64 %j.next, %m
  br i1 %j.more, label %backwards, label %latch
latch:
  %rest.to = getelementptr inbounds float, ptr %y, i64 %i
  store float %rest, ptr %rest.to
  call void @llvm.lifetime.end.p0(ptr %own)
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

declare void @llvm.lifetime.start.p0(ptr)
declare void @llvm.lifetime.end.p0(ptr)

define void @rows_that_adjoin(ptr noalias %y, ptr noalias %x, i64 %m, i64 %n) {
  ; plan: its loops run as one
entry:
  br label %row
row:
  %i = phi i64 [ 0, %entry ], [ %i.next, %row.end ]
  %start = mul nsw i64 %i, %n
  br label %column
column:
  %j = phi i64 [ 0, %row ], [ %j.next, %column ]
  %index = add nsw i64 %start, %j
  %a.at = getelementptr inbounds i32, ptr %x, i64 %index
  %a = load i32, ptr %a.at
  %b = xor i32 %a, 5
  %b.to = getelementptr inbounds i32, ptr %y, i64 %index
  store i32 %b, ptr %b.to
  %j.next = add nuw nsw i64 %j, 1
  %has_columns = icmp ne i64 %j.next, %n
  br i1 %has_columns, label %column, label %row.end
row.end:
  %i.next = add nuw nsw i64 %i, 1
  %has_rows = icmp ne i64 %i.next, %m
  br i1 %has_rows, label %row, label %done
done:
  ret void
}
