; Vectors of wide lanes in phis, calls, constants, masked accesses and code that never runs.
; data: n=1..5
define internal <3 x i96> @twice(<3 x i96> %v) noinline {
  %sum = add <3 x i96> %v, %v
  ret <3 x i96> %sum
}

define void @carried(ptr %out, ptr %terms, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ], [ 0, %never ]
  %sums = phi <2 x i128> [ <i128 -1, i128 18446744073709551616>, %entry ], [ %added, %loop ], [ %lost, %never ]
  %at = getelementptr <2 x i128>, ptr %terms, i64 %i
  %term = load <2 x i128>, ptr %at, align 8
  %added = add <2 x i128> %sums, %term
  %next = add i64 %i, 1
  %is_done = icmp eq i64 %next, %n
  br i1 %is_done, label %exit, label %loop
never:
  %lost = mul <2 x i128> %lost, %lost
  br label %loop
exit:
  store <2 x i128> %added, ptr %out, align 8
  ret void
}

define void @called(ptr %p) {
  %v = load <3 x i96>, ptr %p, align 4
  %doubled = call <3 x i96> @twice(<3 x i96> %v)
  store <3 x i96> %doubled, ptr %p, align 4
  ret void
}

define <2 x i128> @passed(i64 %first, <2 x i128> %a, <2 x i128> %b) {
  %difference = sub <2 x i128> %a, %b
  ret <2 x i128> %difference
}

define void @moved(ptr %out, ptr %from, i4 %bits) {
  %mask = bitcast i4 %bits to <4 x i1>
  %steps = call <4 x i128> @llvm.stepvector.v4i128()
  %v = call <4 x i128> @llvm.masked.load.v4i128.p0(ptr %from, <4 x i1> %mask, <4 x i128> %steps)
  %reversed = call <4 x i128> @llvm.vector.reverse.v4i128(<4 x i128> %v)
  %spliced = call <4 x i128> @llvm.vector.splice.v4i128(<4 x i128> %v, <4 x i128> %reversed, i32 -1)
  %parts = call { <2 x i128>, <2 x i128> } @llvm.vector.deinterleave2.v4i128(<4 x i128> %spliced)
  %even = extractvalue { <2 x i128>, <2 x i128> } %parts, 0
  %upper = call <2 x i128> @llvm.vector.extract.v2i128.v4i128(<4 x i128> %v, i64 2)
  %joined = call <4 x i128> @llvm.vector.interleave2.v4i128(<2 x i128> %upper, <2 x i128> %even)
  %patched = call <4 x i128> @llvm.vector.insert.v4i128.v1i128(<4 x i128> %joined, <1 x i128> splat (i128 -7), i64 2)
  call void @llvm.masked.compressstore.v4i128(<4 x i128> %patched, ptr %out, <4 x i1> %mask)
  ret void
}

define void @gathered(ptr %out, ptr %from, i2 %bits) {
  %mask = bitcast i2 %bits to <2 x i1>
  %sources = getelementptr i128, ptr %from, <2 x i64> <i64 3, i64 1>
  %v = call <2 x i128> @llvm.masked.gather.v2i128.v2p0(<2 x ptr> %sources, <2 x i1> %mask, <2 x i128> splat (i128 5))
  %places = getelementptr i128, ptr %out, <2 x i128> <i128 2, i128 0>
  call void @llvm.masked.scatter.v2i128.v2p0(<2 x i128> %v, <2 x ptr> %places, <2 x i1> splat (i1 true))
  ret void
}
