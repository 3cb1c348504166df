; Each way of the switch gets a loop of its own, which is vectorised.
; data: int n=1..90 mode=0..3
; has x86: vpaddd
; has x86: vpxor
; has x86: vpmulld
define void @kernel(ptr noalias %row, i64 %n, i32 %mode, i32 %operand) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %join ]
  %place = getelementptr inbounds i32, ptr %row, i64 %i
  %cell = load i32, ptr %place
  switch i32 %mode, label %multiply [ i32 0, label %add
                                      i32 1, label %flip ]
add:
  %sum = add i32 %cell, %operand
  br label %join
flip:
  %flipped = xor i32 %cell, %operand
  br label %join
multiply:
  %product = mul i32 %cell, %operand
  br label %join
join:
  %result = phi i32 [ %sum, %add ], [ %flipped, %flip ], [ %product, %multiply ]
  store i32 %result, ptr %place
  %next = add nuw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
