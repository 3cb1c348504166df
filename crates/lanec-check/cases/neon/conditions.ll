; Compares stay in the flags, and choices take no branch.

define i32 @both(i32 %a, i32 %b, i32 %c) {
  ; has neon: ccmp
  ; lacks neon: cset
  %p = icmp slt i32 %a, %b
  %q = icmp ugt i32 %c, 9
  %t = and i1 %p, %q
  %r = select i1 %t, i32 %a, i32 %c
  ret i32 %r
}

define i1 @either(i64 %a, i64 %b, float %x, float %y) {
  ; has neon: ccmp
  %p = icmp ult i64 %a, %b
  %q = fcmp olt float %x, %y
  %r = or i1 %p, %q
  ret i1 %r
}

define i1 @three(i32 %a, i32 %b, i32 %c) {
  ; has neon: ccmp
  %p = icmp sgt i32 %a, %b
  %q = icmp ule i32 %b, %c
  %s = icmp sge i32 %c, -5
  %t = or i1 %p, %q
  %r = and i1 %t, %s
  ret i1 %r
}

define i1 @ordered_and_unequal(double %x, double %y) {
  ; has neon: fccmp
  %r = fcmp one double %x, %y
  ret i1 %r
}

define i1 @unordered_or_equal(float %x, float %y) {
  ; has neon: fccmp
  %r = fcmp ueq float %x, %y
  ret i1 %r
}

define i32 @counted(i32 %n, i32 %a, i32 %b) {
  ; has neon: csinc
  %p = icmp ult i32 %a, %b
  %e = zext i1 %p to i32
  %r = add i32 %n, %e
  ret i32 %r
}

define i64 @negated_if(i64 %a, i64 %b, i64 %c) {
  ; has neon: csneg
  %p = icmp sgt i64 %b, %c
  %n = sub i64 0, %a
  %r = select i1 %p, i64 %n, i64 %b
  ret i64 %r
}

define <4 x float> @vector_by_floats(<4 x float> %a, <4 x float> %b, float %x, float %y) {
  ; has neon: fcmgt
  ; has neon: dup
  ; lacks neon: fcmp
  %p = fcmp uge float %x, %y
  %r = select i1 %p, <4 x float> %a, <4 x float> %b
  ret <4 x float> %r
}

define <12 x i32> @long_vector_by_integers(<12 x i32> %a, <12 x i32> %b, i32 %x, i32 %y) {
  ; has neon: csetm
  %p = icmp slt i32 %x, %y
  %r = select i1 %p, <12 x i32> %a, <12 x i32> %b
  ret <12 x i32> %r
}

define <2 x i64> @vector_and_number(<2 x i64> %a, <2 x i64> %b, i32 %x, i32 %y, ptr %out) {
  %p = icmp slt i32 %x, %y
  %r = select i1 %p, <2 x i64> %a, <2 x i64> %b
  store i1 %p, ptr %out
  ret <2 x i64> %r
}

define void @branch_on_a_bit(i64 %a, ptr %out) {
  ; has neon: tb
entry:
  %m = and i64 %a, 1099511627776
  %p = icmp eq i64 %m, 0
  br i1 %p, label %clear, label %done
clear:
  store i64 %a, ptr %out
  br label %done
done:
  ret void
}

define i1 @any_lane(<8 x i16> %a, <8 x i16> %b) {
  ; has neon: umaxp
  %p = icmp eq <8 x i16> %a, %b
  %r = call i1 @llvm.vector.reduce.or.v8i1(<8 x i1> %p)
  ret i1 %r
}

define i64 @sixty_four_bits(<64 x i8> %a, <64 x i8> %b) {
  ; has neon: addp
  ; lacks neon: addv
  %p = icmp ult <64 x i8> %a, %b
  %r = bitcast <64 x i1> %p to i64
  ret i64 %r
}

define i32 @thirty_two_bits(<32 x i8> %a, <32 x i8> %b) {
  ; has neon: addp
  ; lacks neon: addv
  %p = icmp sgt <32 x i8> %a, %b
  %r = bitcast <32 x i1> %p to i32
  ret i32 %r
}

define i48 @forty_eight_bits(<48 x i8> %a, <48 x i8> %b) {
  %p = icmp sgt <48 x i8> %a, %b
  %r = bitcast <48 x i1> %p to i48
  ret i48 %r
}

define i1 @all_lanes(<2 x i32> %a, <2 x i32> %b) {
  %p = icmp sgt <2 x i32> %a, %b
  %r = call i1 @llvm.vector.reduce.and.v2i1(<2 x i1> %p)
  ret i1 %r
}
