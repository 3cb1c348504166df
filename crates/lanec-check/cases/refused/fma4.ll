; refused all: `llvm.x86.fma4.vfmadd.ss`
define <4 x float> @kernel(<4 x float> %a) {
  %r = call <4 x float> @llvm.x86.fma4.vfmadd.ss(<4 x float> %a, <4 x float> %a, <4 x float> %a)
  ret <4 x float> %r
}
