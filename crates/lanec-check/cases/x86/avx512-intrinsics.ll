; targets: avx512

define <4 x float> @avx512_mask_vfmadd_ss(<4 x float> %a, <4 x float> %b, <4 x float> %c, i8 %d) {
  %r = call <4 x float> @llvm.x86.avx512.mask.vfmadd.ss(<4 x float> %a, <4 x float> %b, <4 x float> %c, i8 %d, i32 4)
  ret <4 x float> %r
}

define <2 x double> @avx512_mask_vfmadd_sd(<2 x double> %a, <2 x double> %b, <2 x double> %c, i8 %d) {
  %r = call <2 x double> @llvm.x86.avx512.mask.vfmadd.sd(<2 x double> %a, <2 x double> %b, <2 x double> %c, i8 %d, i32 10)
  ret <2 x double> %r
}

define <4 x float> @avx512_maskz_vfmadd_ss(<4 x float> %a, <4 x float> %b, <4 x float> %c, i8 %d) {
  %r = call <4 x float> @llvm.x86.avx512.maskz.vfmadd.ss(<4 x float> %a, <4 x float> %b, <4 x float> %c, i8 %d, i32 4)
  ret <4 x float> %r
}

define <2 x double> @avx512_maskz_vfmadd_sd(<2 x double> %a, <2 x double> %b, <2 x double> %c, i8 %d) {
  %r = call <2 x double> @llvm.x86.avx512.maskz.vfmadd.sd(<2 x double> %a, <2 x double> %b, <2 x double> %c, i8 %d, i32 10)
  ret <2 x double> %r
}

define <4 x float> @avx512_mask3_vfmadd_ss(<4 x float> %a, <4 x float> %b, <4 x float> %c, i8 %d) {
  %r = call <4 x float> @llvm.x86.avx512.mask3.vfmadd.ss(<4 x float> %a, <4 x float> %b, <4 x float> %c, i8 %d, i32 4)
  ret <4 x float> %r
}

define <2 x double> @avx512_mask3_vfmadd_sd(<2 x double> %a, <2 x double> %b, <2 x double> %c, i8 %d) {
  %r = call <2 x double> @llvm.x86.avx512.mask3.vfmadd.sd(<2 x double> %a, <2 x double> %b, <2 x double> %c, i8 %d, i32 10)
  ret <2 x double> %r
}

define double @avx512_vfmadd_f64(double %a, double %b, double %c) {
  %r = call double @llvm.x86.avx512.vfmadd.f64(double %a, double %b, double %c, i32 11)
  ret double %r
}

define <8 x double> @avx512_vfmaddsub_pd_512(<8 x double> %a, <8 x double> %b, <8 x double> %c) {
  %r = call <8 x double> @llvm.x86.avx512.vfmaddsub.pd.512(<8 x double> %a, <8 x double> %b, <8 x double> %c, i32 9)
  ret <8 x double> %r
}

define <16 x float> @avx512_mask3_vfnmsub_ps_512(<16 x float> %a, <16 x float> %b, <16 x float> %c, i16 %d) {
  %r = call <16 x float> @llvm.x86.avx512.mask3.vfnmsub.ps.512(<16 x float> %a, <16 x float> %b, <16 x float> %c, i16 %d, i32 8)
  ret <16 x float> %r
}

define <16 x i32> @avx512_permvar_si_512(<16 x i32> %a, <16 x i32> %b) {
  %r = call <16 x i32> @llvm.x86.avx512.permvar.si.512(<16 x i32> %a, <16 x i32> %b)
  ret <16 x i32> %r
}

define <16 x i32> @avx512_pmaddw_d_512(<32 x i16> %a, <32 x i16> %b) {
  %r = call <16 x i32> @llvm.x86.avx512.pmaddw.d.512(<32 x i16> %a, <32 x i16> %b)
  ret <16 x i32> %r
}

define <8 x i64> @avx512_psad_bw_512(<64 x i8> %a, <64 x i8> %b) {
  %r = call <8 x i64> @llvm.x86.avx512.psad.bw.512(<64 x i8> %a, <64 x i8> %b)
  ret <8 x i64> %r
}
