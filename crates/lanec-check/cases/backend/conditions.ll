; Logic on compares reaches selects and branches without being turned into numbers.
; data: f32 i=0..3 j=0..3

define i32 @better(float %a, float %b, i32 %i, i32 %j, ptr %out) {
  ; lacks x86: set
  %greater = fcmp ogt float %a, %b
  %unordered = fcmp uno float %a, 0.0
  %wins = or i1 %greater, %unordered
  %equal = fcmp oeq float %a, %b
  %earlier = icmp slt i32 %i, %j
  %wins_tie = and i1 %equal, %earlier
  %stays = or i1 %wins, %wins_tie
  %value = select i1 %wins, float %a, float %b
  store float %value, ptr %out
  %index = select i1 %stays, i32 %i, i32 %j
  ret i32 %index
}

define void @either(double %a, double %b, i32 %i, i32 %j, ptr %out) {
  ; lacks x86: set
  %differ = fcmp une double %a, %b
  %small = icmp ult i32 %i, 2
  %same = icmp eq i32 %i, %j
  %both = select i1 %differ, i1 %small, i1 false
  %any = or i1 %both, %same
  br i1 %any, label %rare, label %done, !prof !0
rare:
  store volatile double %a, ptr %out
  br label %done
done:
  %way = phi i32 [ 1, %rare ], [ 2, %0 ]
  store volatile i32 %way, ptr %out
  ret void
}

define void @tally(ptr %counts, i32 %i) {
  ; has x86: addl $1, (
  %at = getelementptr i32, ptr %counts, i32 %i
  %old = load i32, ptr %at
  %new = add i32 %old, 1
  store i32 %new, ptr %at
  ret void
}

!0 = !{!"branch_weights", i32 1, i32 2000}
