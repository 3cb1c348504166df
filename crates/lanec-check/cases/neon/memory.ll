; Paired, indexed and single-lane accesses, and the orders that forbid them.

define void @copied(ptr %out, ptr %a) {
  ; has neon: ldp
  ; has neon: stp
  %x = load <8 x i32>, ptr %a
  store <8 x i32> %x, ptr %out
  ret void
}

define i64 @store_between_loads(ptr %a) {
  %p = getelementptr i8, ptr %a, i64 8
  %q = getelementptr i8, ptr %a, i64 12
  %x = load i64, ptr %a
  store i32 7, ptr %q
  %y = load i64, ptr %p
  %r = sub i64 %x, %y
  ret i64 %r
}

define i32 @load_between_stores(ptr %a, i64 %x) {
  %p = getelementptr i8, ptr %a, i64 8
  %q = getelementptr i8, ptr %a, i64 6
  store i64 %x, ptr %a
  %r = load i32, ptr %q, align 2
  store i64 %x, ptr %p
  ret i32 %r
}

define i64 @volatile_loads(ptr %a) {
  ; lacks neon: ldp
  %p = getelementptr i8, ptr %a, i64 8
  %x = load volatile i64, ptr %a
  %y = load volatile i64, ptr %p
  %r = sub i64 %x, %y
  ret i64 %r
}

define void @odd_far_offsets(ptr %a) {
  %p = getelementptr i8, ptr %a, i64 4101
  %q = getelementptr i8, ptr %a, i64 277
  %x = load <12 x i32>, ptr %p, align 1
  store <12 x i32> %x, ptr %q, align 1
  ret void
}

define i64 @indexed(ptr %a, i32 %i) {
  ; has neon: ldrsh
  ; has neon: sxtw #1
  ; data: i=0..30
  %p = getelementptr i16, ptr %a, i32 %i
  %x = load i16, ptr %p
  %r = sext i16 %x to i64
  ret i64 %r
}

define <8 x i16> @replicated(ptr %a) {
  ; has neon: ld1r
  %x = load i16, ptr %a
  %v = insertelement <8 x i16> poison, i16 %x, i32 0
  %r = shufflevector <8 x i16> %v, <8 x i16> poison, <8 x i32> zeroinitializer
  ret <8 x i16> %r
}

define <4 x float> @one_lane_in(<4 x float> %v, ptr %a) {
  ; has neon: ld1
  %x = load float, ptr %a
  %r = insertelement <4 x float> %v, float %x, i32 2
  ret <4 x float> %r
}

define void @one_lane_out(<16 x i8> %v, ptr %out) {
  ; has neon: st1
  %x = extractelement <16 x i8> %v, i32 11
  store i8 %x, ptr %out
  ret void
}

define <4 x float> @squared_lengths(ptr %a) {
  ; has neon: ld3
  ; lacks neon: tbl
  %w = load <12 x float>, ptr %a, align 4
  %s = fmul <12 x float> %w, %w
  %x = shufflevector <12 x float> %s, <12 x float> poison, <4 x i32> <i32 0, i32 3, i32 6, i32 9>
  %y = shufflevector <12 x float> %s, <12 x float> poison, <4 x i32> <i32 1, i32 4, i32 7, i32 10>
  %r = fadd <4 x float> %x, %y
  ret <4 x float> %r
}

define void @advancing(ptr %out, ptr %a) {
  ; has neon: ], #16
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %n, %loop ]
  %p = getelementptr <4 x i32>, ptr %a, i64 %i
  %q = getelementptr <4 x i32>, ptr %out, i64 %i
  %x = load <4 x i32>, ptr %p
  %y = mul <4 x i32> %x, %x
  store <4 x i32> %y, ptr %q
  %n = add i64 %i, 1
  %more = icmp ult i64 %n, 50
  br i1 %more, label %loop, label %done
done:
  ret void
}

define i32 @large_aligned_frame(i32 %x, i64 %i) {
  ; data: i=0..9000
  %s = alloca [9001 x i32], align 256
  %p = getelementptr i32, ptr %s, i64 %i
  store volatile i32 %x, ptr %p
  %y = load volatile i32, ptr %p
  %n = ptrtoint ptr %s to i32
  %low = and i32 %n, 255
  %r = add i32 %y, %low
  ret i32 %r
}
