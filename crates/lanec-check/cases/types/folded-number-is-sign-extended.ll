; The comparison folds to a 32-bit constant only while it is legalised.
define i64 @through_a_phi(i1 %flag) {
entry:
  %order = call i32 @llvm.ucmp.i32.i64(i64 2, i64 4194304)
  %wide = sext i32 %order to i64
  br i1 %flag, label %then, label %join
then:
  br label %join
join:
  %result = phi i64 [ 1, %entry ], [ %wide, %then ]
  ret i64 %result
}
