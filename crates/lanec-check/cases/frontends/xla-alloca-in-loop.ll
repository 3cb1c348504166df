; data: n=1..40
define void @negate(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %saved = call ptr @llvm.stacksave.p0()
  %slot = alloca [8 x float], align 64
  %at = getelementptr [8 x float], ptr %p, i64 %i
  %row = load <8 x float>, ptr %at, align 4
  %negated = fneg <8 x float> %row
  store <8 x float> %negated, ptr %slot
  call void @llvm.memcpy.p0.p0.i64(ptr %at, ptr %slot, i64 32, i1 false)
  call void @llvm.stackrestore.p0(ptr %saved)
  %next = add i64 %i, 1
  %is_done = icmp eq i64 %next, %n
  br i1 %is_done, label %exit, label %loop
exit:
  ret void
}
