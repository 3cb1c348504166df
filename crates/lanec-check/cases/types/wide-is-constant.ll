; As rustc writes `pow` of an `i128`. Either answer is right, so both arms give the same.
define void @kernel(ptr %out, ptr %in) {
  %number = load i128, ptr %in
  %is_known = call i1 @llvm.is.constant.i128(i128 %number)
  %doubled = shl i128 %number, 1
  %sum = add i128 %number, %number
  %result = select i1 %is_known, i128 %doubled, i128 %sum
  store i128 %result, ptr %out
  ret void
}
