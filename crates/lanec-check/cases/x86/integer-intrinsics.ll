; targets: x86

define <32 x i8> @avx2_pshuf_b(<32 x i8> %a, <32 x i8> %b) {
  %r = call <32 x i8> @llvm.x86.avx2.pshuf.b(<32 x i8> %a, <32 x i8> %b)
  ret <32 x i8> %r
}

define <32 x i8> @avx2_packuswb(<16 x i16> %a, <16 x i16> %b) {
  %r = call <32 x i8> @llvm.x86.avx2.packuswb(<16 x i16> %a, <16 x i16> %b)
  ret <32 x i8> %r
}

define <8 x i16> @sse2_packssdw_128(<4 x i32> %a, <4 x i32> %b) {
  %r = call <8 x i16> @llvm.x86.sse2.packssdw.128(<4 x i32> %a, <4 x i32> %b)
  ret <8 x i16> %r
}

define <8 x i32> @avx2_pmadd_wd(<16 x i16> %a, <16 x i16> %b) {
  %r = call <8 x i32> @llvm.x86.avx2.pmadd.wd(<16 x i16> %a, <16 x i16> %b)
  ret <8 x i32> %r
}

define <8 x i16> @ssse3_pmadd_ub_sw_128(<16 x i8> %a, <16 x i8> %b) {
  %r = call <8 x i16> @llvm.x86.ssse3.pmadd.ub.sw.128(<16 x i8> %a, <16 x i8> %b)
  ret <8 x i16> %r
}

define <4 x i64> @avx2_psad_bw(<32 x i8> %a, <32 x i8> %b) {
  %r = call <4 x i64> @llvm.x86.avx2.psad.bw(<32 x i8> %a, <32 x i8> %b)
  ret <4 x i64> %r
}

define <16 x i16> @avx2_pmul_hr_sw(<16 x i16> %a, <16 x i16> %b) {
  %r = call <16 x i16> @llvm.x86.avx2.pmul.hr.sw(<16 x i16> %a, <16 x i16> %b)
  ret <16 x i16> %r
}

define <8 x i16> @sse2_pmulhu_w(<8 x i16> %a, <8 x i16> %b) {
  %r = call <8 x i16> @llvm.x86.sse2.pmulhu.w(<8 x i16> %a, <8 x i16> %b)
  ret <8 x i16> %r
}

define <32 x i8> @avx2_pavg_b(<32 x i8> %a, <32 x i8> %b) {
  %r = call <32 x i8> @llvm.x86.avx2.pavg.b(<32 x i8> %a, <32 x i8> %b)
  ret <32 x i8> %r
}

define <8 x i16> @ssse3_phadd_sw_128(<8 x i16> %a, <8 x i16> %b) {
  %r = call <8 x i16> @llvm.x86.ssse3.phadd.sw.128(<8 x i16> %a, <8 x i16> %b)
  ret <8 x i16> %r
}

define <8 x i32> @avx2_psign_d(<8 x i32> %a, <8 x i32> %b) {
  %r = call <8 x i32> @llvm.x86.avx2.psign.d(<8 x i32> %a, <8 x i32> %b)
  ret <8 x i32> %r
}

define <8 x i32> @avx2_psrav_d_256(<8 x i32> %a, <8 x i32> %b) {
  %r = call <8 x i32> @llvm.x86.avx2.psrav.d.256(<8 x i32> %a, <8 x i32> %b)
  ret <8 x i32> %r
}

define <8 x i32> @avx2_permd(<8 x i32> %a, <8 x i32> %b) {
  %r = call <8 x i32> @llvm.x86.avx2.permd(<8 x i32> %a, <8 x i32> %b)
  ret <8 x i32> %r
}

define i32 @sse41_ptestz(<2 x i64> %a, <2 x i64> %b) {
  %r = call i32 @llvm.x86.sse41.ptestz(<2 x i64> %a, <2 x i64> %b)
  ret i32 %r
}

define i32 @avx_ptestc_256(<4 x i64> %a, <4 x i64> %b) {
  %r = call i32 @llvm.x86.avx.ptestc.256(<4 x i64> %a, <4 x i64> %b)
  ret i32 %r
}

define <16 x i16> @avx2_psrl_w(<16 x i16> %a, <8 x i16> %b) {
  %r = call <16 x i16> @llvm.x86.avx2.psrl.w(<16 x i16> %a, <8 x i16> %b)
  ret <16 x i16> %r
}

define i32 @avx2_pmovmskb(<32 x i8> %a) {
  %r = call i32 @llvm.x86.avx2.pmovmskb(<32 x i8> %a)
  ret i32 %r
}

define <32 x i8> @avx2_pblendvb(<32 x i8> %a, <32 x i8> %b, <32 x i8> %c) {
  %r = call <32 x i8> @llvm.x86.avx2.pblendvb(<32 x i8> %a, <32 x i8> %b, <32 x i8> %c)
  ret <32 x i8> %r
}

define <8 x i32> @avx2_pslli_d(<8 x i32> %a) {
  %r = call <8 x i32> @llvm.x86.avx2.pslli.d(<8 x i32> %a, i32 5)
  ret <8 x i32> %r
}

define <8 x i32> @avx2_pslli_d_1(<8 x i32> %a) {
  %r = call <8 x i32> @llvm.x86.avx2.pslli.d(<8 x i32> %a, i32 32)
  ret <8 x i32> %r
}

define <8 x i16> @sse2_psrai_w(<8 x i16> %a) {
  %r = call <8 x i16> @llvm.x86.sse2.psrai.w(<8 x i16> %a, i32 99)
  ret <8 x i16> %r
}

define <2 x i64> @sse2_psrli_q(<2 x i64> %a, i32 %b) {
  %r = call <2 x i64> @llvm.x86.sse2.psrli.q(<2 x i64> %a, i32 %b)
  ret <2 x i64> %r
}
