; A running extreme and a select with lopsided weights become branches, with whatever shares their compare.
; data: int n=1..40

define i64 @first_least(ptr %x, i64 %n, ptr %out) {
  ; lacks x86: cmov
  ; lacks arm: csel
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %least = phi i32 [ 2147483647, %entry ], [ %lesser, %loop ]
  %place = phi i64 [ -1, %entry ], [ %found, %loop ]
  %at = getelementptr i32, ptr %x, i64 %i
  %value = load volatile i32, ptr %at
  %wins = icmp slt i32 %value, %least
  %code = xor i64 %i, 85
  %found = select i1 %wins, i64 %code, i64 %place
  %lesser = call i32 @llvm.smin.i32(i32 %least, i32 %value)
  %next = add i64 %i, 1
  %more = icmp ne i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  store i32 %lesser, ptr %out
  ret i64 %found
}

; The last of equals wins here, so the index can't share the strict compare.
define i64 @last_greatest(ptr %x, i64 %n, ptr %out) {
  ; data: x=i32:0..3 n=1..40
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %most = phi i32 [ 0, %entry ], [ %greater, %loop ]
  %place = phi i64 [ -1, %entry ], [ %found, %loop ]
  %at = getelementptr i32, ptr %x, i64 %i
  %value = load volatile i32, ptr %at
  %wins = icmp uge i32 %value, %most
  %greater = select i1 %wins, i32 %value, i32 %most
  store volatile i32 %greater, ptr %out
  %found = select i1 %wins, i64 %i, i64 %place
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i64 %found
}

define i32 @weighted(ptr %x, i64 %n) {
  ; lacks x86: cmov
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %state = phi i32 [ 7, %entry ], [ %kept, %loop ]
  %at = getelementptr i32, ptr %x, i64 %i
  %value = load i32, ptr %at
  %mixed = xor i32 %state, %value
  %tripled = mul i32 %state, 11
  %is_usual = icmp sgt i32 %mixed, 5
  %kept = select i1 %is_usual, i32 %mixed, i32 %tripled, !prof !0
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i32 %kept
}

!0 = !{!"branch_weights", i32 2000, i32 1}
