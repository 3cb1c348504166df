; refused all: scalable vector
define <vscale x 4 x i32> @kernel(<vscale x 4 x i32> %a) {
  ret <vscale x 4 x i32> %a
}
