; A Kalman filter's prediction of its covariance, F P Fᵀ + Q, for six states.
;
;   lanec run examples/kalman.ll f=random p=random q=random
;   lanec explain examples/kalman.ll

define void @predict(ptr noalias %f, ptr noalias %p, ptr noalias %q, ptr noalias %out) {
  %F = load <36 x double>, ptr %f, align 8
  %P = load <36 x double>, ptr %p, align 8
  %Q = load <36 x double>, ptr %q, align 8
  %Ft = call <36 x double> @llvm.matrix.transpose.v36f64(<36 x double> %F, i32 6, i32 6)
  %FP = call contract <36 x double> @llvm.matrix.multiply.v36f64.v36f64.v36f64(
      <36 x double> %F, <36 x double> %P, i32 6, i32 6, i32 6)
  %FPFt = call contract <36 x double> @llvm.matrix.multiply.v36f64.v36f64.v36f64(
      <36 x double> %FP, <36 x double> %Ft, i32 6, i32 6, i32 6)
  %predicted = fadd contract <36 x double> %FPFt, %Q
  store <36 x double> %predicted, ptr %out, align 8
  ret void
}

declare <36 x double> @llvm.matrix.transpose.v36f64(<36 x double>, i32, i32)
declare <36 x double> @llvm.matrix.multiply.v36f64.v36f64.v36f64(<36 x double>, <36 x double>, i32, i32, i32)
