; A mask that passes through a struct or a phi is not packed and unpacked on the way.
define <8 x i32> @through_a_struct(<8 x i32> %a, <8 x i32> %b) {
  ; lacks avx2: vpack
  %pair = call { <8 x i32>, <8 x i1> } @llvm.uadd.with.overflow.v8i32(<8 x i32> %a, <8 x i32> %b)
  %sum = extractvalue { <8 x i32>, <8 x i1> } %pair, 0
  %wraps = extractvalue { <8 x i32>, <8 x i1> } %pair, 1
  %r = select <8 x i1> %wraps, <8 x i32> %a, <8 x i32> %sum
  ret <8 x i32> %r
}

define <8 x i32> @through_a_phi(ptr %a, <8 x i32> %limit) {
  ; lacks avx2: vpack
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %seen = phi <8 x i1> [ zeroinitializer, %entry ], [ %any, %loop ]
  %p = getelementptr <8 x i32>, ptr %a, i64 %i
  %x = load <8 x i32>, ptr %p, align 4
  %above = icmp sgt <8 x i32> %x, %limit
  %any = or <8 x i1> %seen, %above
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, 3
  br i1 %more, label %loop, label %done
done:
  %r = select <8 x i1> %any, <8 x i32> %limit, <8 x i32> %x
  ret <8 x i32> %r
}
