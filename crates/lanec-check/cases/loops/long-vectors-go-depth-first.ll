; Each operand takes six of the 16 registers of AVX2, so working on all four at once would spill.
; data: small-f32
; lacks avx2: (%rsp
; lacks avx2: (%rbp
define void @combine(ptr %out, ptr %pa, ptr %pb, ptr %pc, ptr %pd) {
  %a = load <48 x float>, ptr %pa, align 4
  %b = load <48 x float>, ptr %pb, align 4
  %c = load <48 x float>, ptr %pc, align 4
  %d = load <48 x float>, ptr %pd, align 4
  %aa = fmul <48 x float> %a, %a
  %bb = fmul <48 x float> %b, %b
  %cc = fmul <48 x float> %c, %c
  %dd = fmul <48 x float> %d, %d
  %ab = fadd <48 x float> %aa, %bb
  %cd = fadd <48 x float> %cc, %dd
  %all = fsub <48 x float> %ab, %cd
  store <48 x float> %all, ptr %out, align 4
  ret void
}
