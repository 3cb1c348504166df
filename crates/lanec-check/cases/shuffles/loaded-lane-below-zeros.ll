; NEON's two-lane zip supplies the zeros, so the load can't go straight into its lane.
; data: int
define void @from_memory(ptr %out, ptr %vector, ptr %lane) {
  %first = load <4 x float>, ptr %vector, align 1
  %second = load <1 x float>, ptr %lane, align 1
  %wide = shufflevector <1 x float> %second, <1 x float> poison, <4 x i32> <i32 0, i32 poison, i32 poison, i32 poison>
  %pair = shufflevector <4 x float> %first, <4 x float> %wide, <4 x i32> <i32 0, i32 4, i32 poison, i32 poison>
  %padded = shufflevector <4 x float> %pair, <4 x float> zeroinitializer, <4 x i32> <i32 0, i32 1, i32 4, i32 4>
  store <4 x float> %padded, ptr %out, align 1
  ret void
}
