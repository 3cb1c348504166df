; Two accumulators each take eight products. Side by side, they fill a register.
; data: int
; once avx2: vpmaddwd
; once neoverse: sdot
define i32 @dot(ptr %x, ptr %y) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %sum0 = phi <8 x i32> [ zeroinitializer, %entry ], [ %new0, %loop ]
  %sum1 = phi <8 x i32> [ zeroinitializer, %entry ], [ %new1, %loop ]
  %px0 = getelementptr i8, ptr %x, i64 %i
  %px1 = getelementptr i8, ptr %px0, i64 8
  %py0 = getelementptr i8, ptr %y, i64 %i
  %py1 = getelementptr i8, ptr %py0, i64 8
  %x0 = load <8 x i8>, ptr %px0, align 1
  %x1 = load <8 x i8>, ptr %px1, align 1
  %y0 = load <8 x i8>, ptr %py0, align 1
  %y1 = load <8 x i8>, ptr %py1, align 1
  %wx0 = sext <8 x i8> %x0 to <8 x i32>
  %wx1 = sext <8 x i8> %x1 to <8 x i32>
  %wy0 = sext <8 x i8> %y0 to <8 x i32>
  %wy1 = sext <8 x i8> %y1 to <8 x i32>
  %product0 = mul nsw <8 x i32> %wx0, %wy0
  %product1 = mul nsw <8 x i32> %wx1, %wy1
  %new0 = add <8 x i32> %product0, %sum0
  %new1 = add <8 x i32> %product1, %sum1
  %next = add i64 %i, 16
  %done = icmp eq i64 %next, 4096
  br i1 %done, label %exit, label %loop, !llvm.loop !0
exit:
  %both = add <8 x i32> %new1, %new0
  %total = call i32 @llvm.vector.reduce.add.v8i32(<8 x i32> %both)
  ret i32 %total
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.isvectorized", i32 1}
