; C += A B for 32x32 matrices of floats. `contract` allows FMA, and `noalias` promises that the buffers don't overlap.
;
;   lanec bench examples/gemm.ll

define void @gemm(ptr noalias %a, ptr noalias %b, ptr noalias %c) {
  %A = load <1024 x float>, ptr %a, align 4
  %B = load <1024 x float>, ptr %b, align 4
  %C = load <1024 x float>, ptr %c, align 4
  %AB = call contract <1024 x float> @llvm.matrix.multiply.v1024f32.v1024f32.v1024f32(
      <1024 x float> %A, <1024 x float> %B, i32 32, i32 32, i32 32)
  %sum = fadd contract <1024 x float> %AB, %C
  store <1024 x float> %sum, ptr %c, align 4
  ret void
}

declare <1024 x float> @llvm.matrix.multiply.v1024f32.v1024f32.v1024f32(<1024 x float>, <1024 x float>, i32, i32, i32)
