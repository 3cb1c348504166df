; LLVM 23 writes a float as its bits, as a decimal that is rounded, or as a word.
define float @kernel(float %x) {
  %shifted = fadd float %x, f0x3DCCCCCD
  %scaled = fmul float %shifted, 3.000000e-01
  %is_number = fcmp ogt float %scaled, -inf
  %result = select i1 %is_number, float %scaled, float +inf
  ret float %result
}
