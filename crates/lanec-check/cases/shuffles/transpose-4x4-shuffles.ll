; data: f32
; A 4x4 transpose from two-input shuffles, which should need no register copies; out = transpose of a.
; lacks arm: mov v
define void @kernel(ptr %out, ptr %a, ptr %b, ptr %c) {
entry:
  %a1 = getelementptr inbounds i8, ptr %a, i64 16
  %a2 = getelementptr inbounds i8, ptr %a, i64 32
  %a3 = getelementptr inbounds i8, ptr %a, i64 48
  %o1 = getelementptr inbounds i8, ptr %out, i64 16
  %o2 = getelementptr inbounds i8, ptr %out, i64 32
  %o3 = getelementptr inbounds i8, ptr %out, i64 48
  %c0 = load <4 x float>, ptr %a, align 16
  %c1 = load <4 x float>, ptr %a1, align 16
  %c2 = load <4 x float>, ptr %a2, align 16
  %c3 = load <4 x float>, ptr %a3, align 16
  %t0 = shufflevector <4 x float> %c0, <4 x float> %c1, <4 x i32> <i32 0, i32 4, i32 2, i32 6>
  %t1 = shufflevector <4 x float> %c0, <4 x float> %c1, <4 x i32> <i32 1, i32 5, i32 3, i32 7>
  %t2 = shufflevector <4 x float> %c2, <4 x float> %c3, <4 x i32> <i32 0, i32 4, i32 2, i32 6>
  %t3 = shufflevector <4 x float> %c2, <4 x float> %c3, <4 x i32> <i32 1, i32 5, i32 3, i32 7>
  %r0 = shufflevector <4 x float> %t0, <4 x float> %t2, <4 x i32> <i32 0, i32 1, i32 4, i32 5>
  %r1 = shufflevector <4 x float> %t1, <4 x float> %t3, <4 x i32> <i32 0, i32 1, i32 4, i32 5>
  %r2 = shufflevector <4 x float> %t0, <4 x float> %t2, <4 x i32> <i32 2, i32 3, i32 6, i32 7>
  %r3 = shufflevector <4 x float> %t1, <4 x float> %t3, <4 x i32> <i32 2, i32 3, i32 6, i32 7>
  store <4 x float> %r0, ptr %out, align 16
  store <4 x float> %r1, ptr %o1, align 16
  store <4 x float> %r2, ptr %o2, align 16
  store <4 x float> %r3, ptr %o3, align 16
  ret void
}
