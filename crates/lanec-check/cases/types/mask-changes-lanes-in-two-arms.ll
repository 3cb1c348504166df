; One arm widens the mask and narrows it again. The other can't use that arm's registers.
; data: int
define void @scatter_or_store(ptr %out, ptr %in, i1 %flag) {
entry:
  %bytes = load <32 x i8>, ptr %in, align 1
  %mask = trunc <32 x i8> %bytes to <32 x i1>
  br i1 %flag, label %scatter, label %next
scatter:
  %places = getelementptr i32, ptr %out, <32 x i32> splat (i32 15)
  call void @llvm.masked.scatter(<32 x i32> splat (i32 7), <32 x ptr> %places, <32 x i1> %mask)
  br label %next
next:
  call void @llvm.masked.store(<32 x i32> splat (i32 9), ptr %out, <32 x i1> %mask)
  ret void
}

define void @store_or_load(ptr %out, ptr %in, i1 %flag) {
entry:
  %words = load <4 x i32>, ptr %in, align 1
  %mask = icmp slt <4 x i32> %words, zeroinitializer
  br i1 %flag, label %store, label %next
store:
  call void @llvm.masked.store(<4 x i64> splat (i64 5), ptr %in, <4 x i1> %mask)
  br label %next
next:
  %loaded = call <4 x i64> @llvm.masked.load(ptr %in, <4 x i1> %mask, <4 x i64> splat (i64 14))
  store <4 x i64> %loaded, ptr %out, align 1
  ret void
}
