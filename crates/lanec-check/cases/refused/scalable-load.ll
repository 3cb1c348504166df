; refused all: scalable vector
define void @kernel(ptr %p) {
  %v = load <vscale x 4 x i32>, ptr %p
  ret void
}
