; data: f32
; One accumulator is the addend (231 form) and one a factor (213 or 132), so the loop needs no copies; over 16 blocks s = a*b + s and h = h*c + a; out = s, h.
; has x86: vfmadd231ps
define void @kernel(ptr %out, ptr %a, ptr %b, ptr %c) {
entry:
  %k = load <8 x float>, ptr %c, align 16
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %n, %loop ]
  %s = phi <8 x float> [ zeroinitializer, %entry ], [ %s1, %loop ]
  %h = phi <8 x float> [ zeroinitializer, %entry ], [ %h1, %loop ]
  %pa = getelementptr inbounds <8 x float>, ptr %a, i64 %i
  %pb = getelementptr inbounds <8 x float>, ptr %b, i64 %i
  %x = load <8 x float>, ptr %pa, align 16
  %y = load <8 x float>, ptr %pb, align 16
  %s1 = call <8 x float> @llvm.fma.v8f32(<8 x float> %x, <8 x float> %y, <8 x float> %s)
  %h1 = call <8 x float> @llvm.fma.v8f32(<8 x float> %h, <8 x float> %k, <8 x float> %x)
  %n = add nuw i64 %i, 1
  %more = icmp ult i64 %n, 16
  br i1 %more, label %loop, label %done
done:
  %o2 = getelementptr inbounds i8, ptr %out, i64 32
  store <8 x float> %s1, ptr %out, align 16
  store <8 x float> %h1, ptr %o2, align 16
  ret void
}

declare <8 x float> @llvm.fma.v8f32(<8 x float>, <8 x float>, <8 x float>)
