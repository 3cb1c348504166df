; once neoverse: sdot
; has avx2: pmaddwd
define i32 @dot(<4 x i32> %start, <16 x i8> %a, <16 x i8> %b) {
  %left = sext <16 x i8> %a to <16 x i32>
  %right = sext <16 x i8> %b to <16 x i32>
  %products = mul <16 x i32> %left, %right
  %sums = call <4 x i32> @llvm.vector.partial.reduce.add.v4i32.v16i32(<4 x i32> %start, <16 x i32> %products)
  %total = call i32 @llvm.vector.reduce.add.v4i32(<4 x i32> %sums)
  ret i32 %total
}
