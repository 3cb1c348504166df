; targets: x86
define i32 @crc_byte(i32 %a0, i8 %a1) #0 {
  %result = call i32 @llvm.x86.sse42.crc32.32.8(i32 %a0, i8 %a1)
  ret i32 %result
}

define i64 @crc_word(i64 %a0, i64 %a1) #0 {
  %result = call i64 @llvm.x86.sse42.crc32.64.64(i64 %a0, i64 %a1)
  ret i64 %result
}

define <2 x i64> @carryless(<2 x i64> %a0, <2 x i64> %a1) #0 {
  %result = call <2 x i64> @llvm.x86.pclmulqdq(<2 x i64> %a0, <2 x i64> %a1, i8 16)
  ret <2 x i64> %result
}

define i64 @low_bits(i64 %a0, i64 %a1) #0 {
  %result = call i64 @llvm.x86.bmi.bzhi.64(i64 %a0, i64 %a1)
  ret i64 %result
}

define i32 @field(i32 %a0, i32 %a1) #0 {
  %result = call i32 @llvm.x86.bmi.bextr.32(i32 %a0, i32 %a1)
  ret i32 %result
}

define { i8, i64 } @sum(i8 %a0, i64 %a1, i64 %a2) #0 {
  %result = call { i8, i64 } @llvm.x86.addcarry.64(i8 %a0, i64 %a1, i64 %a2)
  ret { i8, i64 } %result
}

define { i8, i32 } @difference(i8 %a0, i32 %a1, i32 %a2) #0 {
  %result = call { i8, i32 } @llvm.x86.subborrow.32(i8 %a0, i32 %a1, i32 %a2)
  ret { i8, i32 } %result
}

attributes #0 = { "target-features"="+pclmul" }
