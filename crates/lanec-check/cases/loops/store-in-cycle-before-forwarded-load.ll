; One way into the cycle overwrites what the last trip stored, and only then comes to the load.
; data: int n=1..20
define void @kernel(ptr noalias %row, ptr noalias %in, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %here = getelementptr i32, ptr %row, i64 %i
  %from = getelementptr i32, ptr %in, i64 %i
  %x = load i32, ptr %from
  %odd = trunc i32 %x to i1
  br i1 %odd, label %clear, label %first
first:
  %last = load i32, ptr %here
  %large = icmp ugt i32 %last, 1000
  br i1 %large, label %clear, label %latch
clear:
  %less = phi i32 [ %x, %loop ], [ %last, %first ]
  %byte = and i32 %less, 255
  store i32 %byte, ptr %here
  br label %first
latch:
  %sum = add i32 %last, %x
  %next = add nuw nsw i64 %i, 1
  %ahead = getelementptr i32, ptr %row, i64 %next
  store i32 %sum, ptr %ahead
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
