; targets: x86

define <4 x float> @sse_min_ss(<4 x float> %a, <4 x float> %b) {
  %r = call <4 x float> @llvm.x86.sse.min.ss(<4 x float> %a, <4 x float> %b)
  ret <4 x float> %r
}

define <2 x double> @sse2_max_sd(<2 x double> %a, <2 x double> %b) {
  %r = call <2 x double> @llvm.x86.sse2.max.sd(<2 x double> %a, <2 x double> %b)
  ret <2 x double> %r
}

define <8 x float> @avx_max_ps_256(<8 x float> %a, <8 x float> %b) {
  %r = call <8 x float> @llvm.x86.avx.max.ps.256(<8 x float> %a, <8 x float> %b)
  ret <8 x float> %r
}

define <2 x double> @sse2_min_pd(<2 x double> %a, <2 x double> %b) {
  %r = call <2 x double> @llvm.x86.sse2.min.pd(<2 x double> %a, <2 x double> %b)
  ret <2 x double> %r
}

define <4 x float> @sse3_hadd_ps(<4 x float> %a, <4 x float> %b) {
  %r = call <4 x float> @llvm.x86.sse3.hadd.ps(<4 x float> %a, <4 x float> %b)
  ret <4 x float> %r
}

define <4 x double> @avx_hsub_pd_256(<4 x double> %a, <4 x double> %b) {
  %r = call <4 x double> @llvm.x86.avx.hsub.pd.256(<4 x double> %a, <4 x double> %b)
  ret <4 x double> %r
}

define <8 x float> @avx_addsub_ps_256(<8 x float> %a, <8 x float> %b) {
  %r = call <8 x float> @llvm.x86.avx.addsub.ps.256(<8 x float> %a, <8 x float> %b)
  ret <8 x float> %r
}

define <4 x float> @sse_cmp_ss(<4 x float> %a, <4 x float> %b) {
  %r = call <4 x float> @llvm.x86.sse.cmp.ss(<4 x float> %a, <4 x float> %b, i8 1)
  ret <4 x float> %r
}

define <4 x double> @avx_cmp_pd_256(<4 x double> %a, <4 x double> %b) {
  %r = call <4 x double> @llvm.x86.avx.cmp.pd.256(<4 x double> %a, <4 x double> %b, i8 29)
  ret <4 x double> %r
}

define <2 x double> @sse41_round_sd(<2 x double> %a, <2 x double> %b) {
  %r = call <2 x double> @llvm.x86.sse41.round.sd(<2 x double> %a, <2 x double> %b, i32 9)
  ret <2 x double> %r
}

define <4 x float> @sse41_insertps(<4 x float> %a, <4 x float> %b) {
  %r = call <4 x float> @llvm.x86.sse41.insertps(<4 x float> %a, <4 x float> %b, i8 -100)
  ret <4 x float> %r
}

define <8 x float> @avx_round_ps_256(<8 x float> %a) {
  %r = call <8 x float> @llvm.x86.avx.round.ps.256(<8 x float> %a, i32 10)
  ret <8 x float> %r
}

define <8 x float> @avx_blendv_ps_256(<8 x float> %a, <8 x float> %b, <8 x float> %c) {
  %r = call <8 x float> @llvm.x86.avx.blendv.ps.256(<8 x float> %a, <8 x float> %b, <8 x float> %c)
  ret <8 x float> %r
}

define <8 x i32> @avx_cvt_ps2dq_256(<8 x float> %a) {
  %r = call <8 x i32> @llvm.x86.avx.cvt.ps2dq.256(<8 x float> %a)
  ret <8 x i32> %r
}

define <4 x i32> @avx_cvtt_pd2dq_256(<4 x double> %a) {
  %r = call <4 x i32> @llvm.x86.avx.cvtt.pd2dq.256(<4 x double> %a)
  ret <4 x i32> %r
}

define <4 x float> @sse2_cvtpd2ps(<2 x double> %a) {
  %r = call <4 x float> @llvm.x86.sse2.cvtpd2ps(<2 x double> %a)
  ret <4 x float> %r
}

define i64 @sse2_cvttsd2si64(<2 x double> %a) {
  %r = call i64 @llvm.x86.sse2.cvttsd2si64(<2 x double> %a)
  ret i64 %r
}

define i32 @sse_cvtss2si(<4 x float> %a) {
  %r = call i32 @llvm.x86.sse.cvtss2si(<4 x float> %a)
  ret i32 %r
}

define i32 @avx_movmsk_pd_256(<4 x double> %a) {
  %r = call i32 @llvm.x86.avx.movmsk.pd.256(<4 x double> %a)
  ret i32 %r
}

define <4 x float> @sse2_cvtsd2ss(<4 x float> %a, <2 x double> %b) {
  %r = call <4 x float> @llvm.x86.sse2.cvtsd2ss(<4 x float> %a, <2 x double> %b)
  ret <4 x float> %r
}

define i32 @sse_comieq_ss(<4 x float> %a, <4 x float> %b) {
  %r = call i32 @llvm.x86.sse.comieq.ss(<4 x float> %a, <4 x float> %b)
  ret i32 %r
}

define i32 @sse2_ucomilt_sd(<2 x double> %a, <2 x double> %b) {
  %r = call i32 @llvm.x86.sse2.ucomilt.sd(<2 x double> %a, <2 x double> %b)
  ret i32 %r
}

define i32 @avx_vtestnzc_ps_256(<8 x float> %a, <8 x float> %b) {
  %r = call i32 @llvm.x86.avx.vtestnzc.ps.256(<8 x float> %a, <8 x float> %b)
  ret i32 %r
}

define <2 x double> @avx_vpermilvar_pd(<2 x double> %a, <2 x i64> %b) {
  %r = call <2 x double> @llvm.x86.avx.vpermilvar.pd(<2 x double> %a, <2 x i64> %b)
  ret <2 x double> %r
}

define <8 x float> @avx2_permps(<8 x float> %a, <8 x i32> %b) {
  %r = call <8 x float> @llvm.x86.avx2.permps(<8 x float> %a, <8 x i32> %b)
  ret <8 x float> %r
}

define <8 x i16> @vcvtps2ph_256(<8 x float> %a) {
  %r = call <8 x i16> @llvm.x86.vcvtps2ph.256(<8 x float> %a, i32 1)
  ret <8 x i16> %r
}
