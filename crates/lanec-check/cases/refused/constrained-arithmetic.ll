; refused all: `llvm.experimental.constrained.sqrt.f32`, an intrinsic
define float @kernel(float %x) strictfp {
  %root = call float @llvm.experimental.constrained.sqrt.f32(float %x, metadata !"round.dynamic", metadata !"fpexcept.strict")
  ret float %root
}
