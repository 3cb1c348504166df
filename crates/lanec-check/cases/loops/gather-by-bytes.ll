; Indices widened from bytes fit 32 bits, so one gather takes all eight. Those of 128 and more must stay positive.
; data: int
; lacks x86: gatherq
define <8 x i32> @look_up(ptr %table, <8 x i8> %keys) {
  %indices = zext <8 x i8> %keys to <8 x i64>
  %places = getelementptr i32, ptr %table, <8 x i64> %indices
  %found = call <8 x i32> @llvm.masked.gather.v8i32.v8p0(<8 x ptr> align 4 %places, <8 x i1> splat (i1 true), <8 x i32> poison)
  ret <8 x i32> %found
}
