; What `llvm.loop` metadata asks for.
; data: n=1..90

define void @forbidden(ptr noalias %y, ptr noalias %x, i64 %n) {
  ; plan: forbids vectors
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %a.at = getelementptr inbounds float, ptr %x, i64 %i
  %a = load float, ptr %a.at
  %b = fmul float %a, %a
  %b.to = getelementptr inbounds float, ptr %y, i64 %i
  store float %b, ptr %b.to
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done, !llvm.loop !0
done:
  ret void
}

define void @one_lane(ptr noalias %y, ptr noalias %x, i64 %n) {
  ; plan: forbids vectors
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %a.at = getelementptr inbounds float, ptr %x, i64 %i
  %a = load float, ptr %a.at
  %b = fmul float %a, %a
  %b.to = getelementptr inbounds float, ptr %y, i64 %i
  store float %b, ptr %b.to
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done, !llvm.loop !1
done:
  ret void
}

define void @done_before(ptr noalias %y, ptr noalias %x, i64 %n) {
  ; plan: vectorised already
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %a.at = getelementptr inbounds float, ptr %x, i64 %i
  %a = load float, ptr %a.at
  %b = fmul float %a, %a
  %b.to = getelementptr inbounds float, ptr %y, i64 %i
  store float %b, ptr %b.to
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done, !llvm.loop !2
done:
  ret void
}

define void @whatever_it_costs(ptr noalias %y, ptr noalias %x, i64 %n) {
; plan: vector:
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %a.at = getelementptr inbounds [9 x i64], ptr %x, i64 %i
  %a = load i64, ptr %a.at
  %a.to = getelementptr inbounds [7 x i64], ptr %y, i64 %i
  store i64 %a, ptr %a.to
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done, !llvm.loop !3
done:
  ret void
}

define void @four_lanes(ptr noalias %y, ptr noalias %x, i64 %n) {
  ; plan: vector: 4 trips
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %a.at = getelementptr inbounds float, ptr %x, i64 %i
  %a = load float, ptr %a.at
  %b = fmul float %a, %a
  %b.to = getelementptr inbounds float, ptr %y, i64 %i
  store float %b, ptr %b.to
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done, !llvm.loop !4
done:
  ret void
}

define void @twice_four_lanes(ptr noalias %y, ptr noalias %x, i64 %n) {
  ; plan: vector: 8 trips
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %a.at = getelementptr inbounds float, ptr %x, i64 %i
  %a = load float, ptr %a.at
  %b = fmul float %a, %a
  %b.to = getelementptr inbounds float, ptr %y, i64 %i
  store float %b, ptr %b.to
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done, !llvm.loop !5
done:
  ret void
}

define void @parallel(ptr %y, ptr %x, i64 %n) {
; plan: vector:
  ; plan lacks: checks
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %a.at = getelementptr inbounds float, ptr %x, i64 %i
  %a = load float, ptr %a.at, !llvm.access.group !20
  %b = fmul float %a, %a
  %b.to = getelementptr inbounds float, ptr %y, i64 %i
  store float %b, ptr %b.to, !llvm.access.group !20
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done, !llvm.loop !6
done:
  ret void
}

define void @three_copies(ptr noalias %y, ptr noalias %x, i64 %n) {
  ; plan: unrolled: 3 trips
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %a.at = getelementptr inbounds float, ptr %x, i64 %i
  %a = load float, ptr %a.at
  %b = fmul float %a, %a
  %b.to = getelementptr inbounds float, ptr %y, i64 %i
  store float %b, ptr %b.to
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %done, !llvm.loop !7
done:
  ret void
}

!0 = distinct !{!0, !10}
!1 = distinct !{!1, !11}
!2 = distinct !{!2, !12}
!3 = distinct !{!3, !13}
!4 = distinct !{!4, !14}
!5 = distinct !{!5, !14, !15}
!6 = distinct !{!6, !16}
!7 = distinct !{!7, !10, !17}
!10 = !{!"llvm.loop.vectorize.enable", i1 false}
!11 = !{!"llvm.loop.vectorize.width", i32 1}
!12 = !{!"llvm.loop.isvectorized", i32 1}
!13 = !{!"llvm.loop.vectorize.enable", i1 true}
!14 = !{!"llvm.loop.vectorize.width", i32 4}
!15 = !{!"llvm.loop.interleave.count", i32 2}
!16 = !{!"llvm.loop.parallel_accesses", !20}
!17 = !{!"llvm.loop.unroll.count", i32 3}
!20 = distinct !{}
