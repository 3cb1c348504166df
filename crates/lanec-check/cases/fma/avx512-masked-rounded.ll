; data: f32
; AVX-512 only. out = a*b + c rounded down where a < b, else c (one masked VFMADD with {rd-sae}); then a*b -/+ c rounded toward zero (one VFMADDSUB with {rz-sae}).
; targets: avx512
; once avx512: {rd-sae}
; once avx512: {rz-sae}
define void @kernel(ptr %out, ptr %a, ptr %b, ptr %c) {
  %x = load <16 x float>, ptr %a, align 4
  %y = load <16 x float>, ptr %b, align 4
  %z = load <16 x float>, ptr %c, align 4
  %less = fcmp olt <16 x float> %x, %y
  %down = call <16 x float> @llvm.x86.avx512.vfmadd.ps.512(<16 x float> %x, <16 x float> %y, <16 x float> %z, i32 9)
  %masked = select <16 x i1> %less, <16 x float> %down, <16 x float> %z
  store <16 x float> %masked, ptr %out, align 4
  %alternating = call <16 x float> @llvm.x86.avx512.vfmaddsub.ps.512(<16 x float> %x, <16 x float> %y, <16 x float> %z, i32 11)
  %second = getelementptr float, ptr %out, i64 16
  store <16 x float> %alternating, ptr %second, align 4
  ret void
}

declare <16 x float> @llvm.x86.avx512.vfmadd.ps.512(<16 x float>, <16 x float>, <16 x float>, i32)
declare <16 x float> @llvm.x86.avx512.vfmaddsub.ps.512(<16 x float>, <16 x float>, <16 x float>, i32)
