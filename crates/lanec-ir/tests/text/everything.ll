source_filename = "every\22thing.c"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

module asm "nop"
$shared = comdat any
%hidden = type opaque
%pair = type { i32, float }
%"with space" = type <{ i8, [2 x %pair] }>

@0 = private unnamed_addr constant [4 x i8] c"a\0A\FF\00", align 1
@table = internal global [2 x %pair] [%pair { i32 -1, float 1.500000e+00 }, %pair zeroinitializer], section ".data.t", align 16
@"gr\C3\B6\C3\9Fe" = hidden global %"with space" undef
@outside = external global %hidden
@local = thread_local(initialexec) global i128 -170141183460469231731687303715884105728
@address = constant ptr getelementptr inbounds ([2 x %pair], ptr @table, i64 0, i64 1, i32 1)
@distance = constant i64 sub (i64 ptrtoint (ptr @address to i64), i64 ptrtoint (ptr @table to i64))
@floats = global { half, bfloat, float, double, x86_fp80, fp128 } { half 0xH3C00, bfloat 0xR3F80, float 0x7FF8000020000000, double 0x3FD5555555555555, x86_fp80 0xK3FFF8000000000000000, fp128 0xL00000000000000003FFF000000000000 }
@other = weak alias i32, ptr @table

declare i32 @printf(ptr noundef captures(none), ...) #0

declare i32 @personality(...)

define linkonce_odr fastcc noundef signext i8 @shared(ptr noalias byval(%pair) align 8 %p, i8 range(i8 0, 4) %0) unnamed_addr #1 comdat align 32 {
  %2 = add nuw nsw i8 %0, 1
  %3 = udiv exact i8 %2, 3
  %4 = or disjoint i8 %3, 64
  %5 = zext nneg i8 %4 to i32
  %6 = icmp samesign ult i32 %5, 9
  %7 = trunc nuw i32 %5 to i8
  %8 = select i1 %6, i8 %7, i8 poison
  %9 = freeze i8 %8
  ret i8 %9
}

define <4 x float> @vectors(<4 x float> %a, <4 x ptr> %addresses, ptr %p, i64 %n) {
entry:
  %slot = alloca <4 x float>, i64 %n, align 16
  %v = load volatile <4 x float>, ptr %p, align 4, !nontemporal !1
  %sum = fadd fast <4 x float> %a, splat (float 2.000000e+00)
  %neg = fneg nnan nsz <4 x float> %sum
  %mix = shufflevector <4 x float> %neg, <4 x float> %v, <4 x i32> <i32 7, i32 poison, i32 0, i32 4>
  %lane = extractelement <4 x float> %mix, i64 %n
  %put = insertelement <4 x float> <float 1.000000e+00, float undef, float poison, float -0.000000e+00>, float %lane, i32 1
  %less = fcmp ninf olt <4 x float> %put, zeroinitializer
  %each = getelementptr inbounds nuw %pair, <4 x ptr> %addresses, i64 1, i32 1
  %got = call <4 x float> @llvm.masked.gather.v4f32.v4p0(<4 x ptr> align 4 %each, <4 x i1> %less, <4 x float> %a)
  %bits = bitcast <4 x float> %got to <2 x i64>
  %wide = sitofp <2 x i64> %bits to <2 x double>
  store <2 x double> %wide, ptr %slot, align 16
  %product = tail call contract <4 x float> @llvm.matrix.multiply.v4f32.v4f32.v4f32(<4 x float> %got, <4 x float> %a, i32 2, i32 2, i32 2)
  call void @llvm.assume(i1 true) ["align"(ptr %p, i64 16)]
  ret <4 x float> %product
}

define i32 @flow(i32 %x, ptr %callee) personality ptr @personality {
entry:
  switch i32 %x, label %"the end" [
    i32 0, label %loop
    i32 -1, label %call
  ]

loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  %more = icmp slt i32 %next, %x
  br i1 %more, label %loop, label %"the end"

call:
  %printed = call i32 (ptr, ...) @printf(ptr @0, double 1.000000e+00)
  %result = invoke %pair %callee(i32 %printed)
          to label %done unwind label %caught

done:
  %changed = insertvalue %pair %result, i32 7, 0
  %field = extractvalue %pair %changed, 0
  ret i32 %field

caught:
  %exception = landingpad { ptr, i32 }
          cleanup
          catch ptr null
  resume { ptr, i32 } %exception

"the end":
  unreachable
}

define i64 @passed_through(ptr %p, <vscale x 2 x i64> %long) !dbg !4 {
  %old = atomicrmw add ptr %p, i64 1 seq_cst, align 8
    #dbg_value(i64 %old, !6, !DIExpression(), !7)
  %swap = cmpxchg weak ptr %p, i64 %old, i64 2 syncscope("singlethread") acq_rel monotonic, align 8
  fence release
  %seen = load atomic i64, ptr %p acquire, align 8
  %twice = add <vscale x 2 x i64> %long, %long
  %asm = call i64 asm sideeffect "mov $1, $0 ; no comment", "=r,r"(i64 %seen)
  ret i64 %asm, !dbg !7
}

declare <4 x float> @llvm.masked.gather.v4f32.v4p0(<4 x ptr>, <4 x i1>, <4 x float>)

declare <4 x float> @llvm.matrix.multiply.v4f32.v4f32.v4f32(<4 x float>, <4 x float>, i32, i32, i32)

declare void @llvm.assume(i1)

attributes #0 = { nofree nounwind }
attributes #1 = { memory(argmem: read) alignstack=16 "target-cpu"="znver4" "key" }

!llvm.dbg.cu = !{!2}
!llvm.module.flags = !{!0}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = !{i32 1}
!2 = distinct !DICompileUnit(language: DW_LANG_C99, file: !3, emissionKind: FullDebug)
!3 = !DIFile(filename: "a (b).c", directory: "")
!4 = distinct !DISubprogram(name: "f", file: !3, type: !5, spFlags: DISPFlagDefinition, unit: !2)
!5 = !DISubroutineType(types: !{null})
!6 = !DILocalVariable(name: "old", scope: !4, file: !3)
!7 = !DILocation(line: 1, scope: !4)
