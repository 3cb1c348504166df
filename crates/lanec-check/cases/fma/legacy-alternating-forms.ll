; data: f64
; Legacy packed intrinsics; out = a*b -/+ c (even lanes subtract), then a*b +/- c (even lanes add), then c - a*b, all fused.
; once x86: vfmaddsub
; once x86: vfmsubadd
; once x86: vfnmadd
define void @kernel(ptr %out, ptr %a, ptr %b, ptr %c) {
entry:
  %x = load <4 x double>, ptr %a, align 16
  %y = load <4 x double>, ptr %b, align 16
  %z = load <4 x double>, ptr %c, align 16
  %r = call <4 x double> @llvm.x86.fma.vfmaddsub.pd.256(<4 x double> %x, <4 x double> %y, <4 x double> %z)
  %s = call <4 x double> @llvm.x86.fma.vfmsubadd.pd.256(<4 x double> %x, <4 x double> %y, <4 x double> %z)
  %t = call <4 x double> @llvm.x86.fma.vfnmadd.pd.256(<4 x double> %x, <4 x double> %y, <4 x double> %z)
  %o2 = getelementptr inbounds i8, ptr %out, i64 32
  %o3 = getelementptr inbounds i8, ptr %out, i64 64
  store <4 x double> %r, ptr %out, align 16
  store <4 x double> %s, ptr %o2, align 16
  store <4 x double> %t, ptr %o3, align 16
  ret void
}

declare <4 x double> @llvm.x86.fma.vfmaddsub.pd.256(<4 x double>, <4 x double>, <4 x double>)
declare <4 x double> @llvm.x86.fma.vfmsubadd.pd.256(<4 x double>, <4 x double>, <4 x double>)
declare <4 x double> @llvm.x86.fma.vfnmadd.pd.256(<4 x double>, <4 x double>, <4 x double>)
