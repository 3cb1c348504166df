; As rustc writes `pow` of an `i128`. Either answer is right, so the fault was in compiling it at all.
define void @kernel(ptr %out, ptr %in) {
  %number = load i128, ptr %in
  %is_known = call i1 @llvm.is.constant.i128(i128 %number)
  %doubled = shl i128 %number, 1
  store i128 %doubled, ptr %out
  %answer = getelementptr i8, ptr %out, i64 16
  store i1 %is_known, ptr %answer
  ret void
}
