; Three arrays advance by 16 bytes for each step of the counter, which x86 can't scale. One index serves all three and
; the exit test. On AArch64 each array gets a pointer.
; data: small-f64
; lacks x86: shl
; once x86: addq
; lacks arm: lsl
define void @sum(ptr %out, ptr %x, ptr %y) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %twice = shl i64 %i, 1
  %px = getelementptr double, ptr %x, i64 %twice
  %py = getelementptr double, ptr %y, i64 %twice
  %pout = getelementptr double, ptr %out, i64 %twice
  %a = load <2 x double>, ptr %px, align 8
  %b = load <2 x double>, ptr %py, align 8
  %c = fadd <2 x double> %a, %b
  store <2 x double> %c, ptr %pout, align 8
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, 300
  br i1 %done, label %exit, label %loop, !llvm.loop !0
exit:
  ret void
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.isvectorized", i32 1}
