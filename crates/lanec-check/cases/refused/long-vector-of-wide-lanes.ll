; refused all: `<128 x i128>`, a vector of wide lanes with over 8192 bits
define void @kernel(ptr %p) {
  %v = load <128 x i128>, ptr %p
  %sum = add <128 x i128> %v, %v
  store <128 x i128> %sum, ptr %p
  ret void
}
