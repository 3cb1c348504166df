; The product of two 2x2 matrices, passed and returned by value.
;
;   lanec run examples/multiply.ll '[[1,2],[3,4]]' '[[5,6],[7,8]]'

define <4 x float> @multiply(<4 x float> %a, <4 x float> %b) {
  %product = call contract <4 x float> @llvm.matrix.multiply.v4f32.v4f32.v4f32(
      <4 x float> %a, <4 x float> %b, i32 2, i32 2, i32 2)
  ret <4 x float> %product
}

declare <4 x float> @llvm.matrix.multiply.v4f32.v4f32.v4f32(<4 x float>, <4 x float>, i32, i32, i32)
