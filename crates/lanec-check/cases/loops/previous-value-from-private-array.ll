; The value for the next trip is loaded from the trip's own array, after stores that come later than its first use.
; data: n=0..40 k=0..1
define void @kernel(ptr noalias %out, ptr noalias %in, i64 %n, i64 %k) {
entry:
  %pair = alloca [2 x i32]
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %previous = phi i32 [ 7, %entry ], [ %chosen, %loop ]
  call void @llvm.lifetime.start.p0(ptr %pair)
  %to = getelementptr i32, ptr %out, i64 %i
  store i32 %previous, ptr %to
  %from = getelementptr i32, ptr %in, i64 %i
  %x = load i32, ptr %from
  store i32 %x, ptr %pair
  %y = mul i32 %x, %x
  %second = getelementptr i32, ptr %pair, i64 1
  store i32 %y, ptr %second
  %either = getelementptr i32, ptr %pair, i64 %k
  %chosen = load i32, ptr %either
  call void @llvm.lifetime.end.p0(ptr %pair)
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
declare void @llvm.lifetime.start.p0(ptr)
declare void @llvm.lifetime.end.p0(ptr)
