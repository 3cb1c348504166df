; targets: arm
define i32 @crc_half(i32 %a0, i32 %a1) #0 {
  %result = call i32 @llvm.aarch64.crc32h(i32 %a0, i32 %a1)
  ret i32 %result
}

define i32 @crc_word(i32 %a0, i64 %a1) #0 {
  %result = call i32 @llvm.aarch64.crc32cx(i32 %a0, i64 %a1)
  ret i32 %result
}

define <16 x i8> @carryless(i64 %a0, i64 %a1) #0 {
  %result = call <16 x i8> @llvm.aarch64.neon.pmull64(i64 %a0, i64 %a1)
  ret <16 x i8> %result
}

attributes #0 = { "target-features"="+crc,+aes" }
