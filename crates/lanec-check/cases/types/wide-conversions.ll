; lacks all: __
define i128 @remainder(i128 %a, i128 %b, i7 %shift) {
  %count = zext i7 %shift to i128
  %small = ashr i128 %b, %count
  %even = and i128 %small, -2
  %divisor = or i128 %even, 2
  %rest = srem i128 %a, %divisor
  ret i128 %rest
}

define i128 @truncated(double %x) {
  %whole = fptosi double %x to i128
  ret i128 %whole
}

; Each lies just past a tie, by a bit that the top word doesn't hold.
define void @ties(ptr %out, i1 %one) {
  %low = zext i1 %one to i128
  %single_tie = or i128 %low, 1267650675786093127411026624512
  %double_tie = or i128 %low, 1267650600228229542234191560704
  %single = uitofp i128 %single_tie to float
  %double = sitofp i128 %double_tie to double
  store double %double, ptr %out
  %second = getelementptr double, ptr %out, i64 1
  store float %single, ptr %second
  ret void
}

define ptr @offset(ptr %p, i128 %index) {
  %address = ptrtoint ptr null to i128
  %sum = add i128 %address, %index
  %result = inttoptr i128 %sum to ptr
  ret ptr %result
}
