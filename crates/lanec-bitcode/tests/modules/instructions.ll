; Since LLVM 15
declare i32 @personality(...)
declare i32 @print(ptr, ...)
declare void @nothing()
declare void @llvm.assume(i1)
declare double @llvm.experimental.constrained.sqrt.f64(double, metadata, metadata)
declare void @llvm.experimental.noalias.scope.decl(metadata)

define <4 x float> @arithmetic(i32 %a, <4 x float> %v, <2 x ptr> %addresses, ptr %p, <vscale x 2 x i8> %s) {
  %1 = add nuw nsw i32 %a, 1
  %2 = sub nsw i32 %1, %a
  %3 = mul nuw i32 %2, -5
  %4 = udiv exact i32 %3, %1
  %5 = sdiv i32 %4, %1
  %6 = urem i32 %5, %1
  %7 = srem i32 %6, %1
  %8 = shl nuw i32 %7, 1
  %9 = lshr exact i32 %8, 1
  %10 = ashr i32 %9, 1
  %11 = and i32 %10, %a
  %12 = or i32 %11, %a
  %13 = xor i32 %12, %a
  %14 = fadd fast <4 x float> %v, <float 1.0, float 1.0, float 1.0, float 1.0>
  %15 = fsub nnan ninf <4 x float> %14, %v
  %16 = fmul contract <4 x float> %15, %v
  %17 = fdiv arcp afn <4 x float> %16, %v
  %18 = frem reassoc <4 x float> %17, %v
  %19 = fneg nsz <4 x float> %18
  %20 = fcmp nnan ule <4 x float> %19, zeroinitializer
  %21 = select ninf <4 x i1> %20, <4 x float> %19, <4 x float> poison
  %22 = shufflevector <4 x float> %21, <4 x float> undef, <3 x i32> <i32 5, i32 undef, i32 0>
  %23 = extractelement <3 x float> %22, i32 %13
  %24 = insertelement <4 x float> %21, float %23, i8 2
  %25 = icmp sle i32 %a, %13
  %26 = freeze i1 %25
  %27 = getelementptr inbounds { i8, [4 x i32] }, <2 x ptr> %addresses, i64 0, i32 1, i32 %a
  %28 = getelementptr i8, ptr %p, <2 x i64> <i64 1, i64 2>
  %29 = icmp eq <2 x ptr> %27, %28
  %30 = sext <2 x i1> %29 to <2 x i8>
  %31 = insertvalue { i1, [2 x float] } undef, float %23, 1, 0
  %32 = extractvalue { i1, [2 x float] } %31, 1
  %33 = extractvalue [2 x float] %32, 0
  %34 = fptoui float %33 to i16
  %35 = icmp ugt <vscale x 2 x i8> %s, zeroinitializer
  %36 = zext <vscale x 2 x i1> %35 to <vscale x 2 x i8>
  ret <4 x float> %24
}

define void @memory(ptr %p, i64 %count) {
  %one = alloca i32, align 4
  %many = alloca double, i64 %count, align 2147483648
  %far = alloca i8, align 1, addrspace(5)
  %x = load volatile i32, ptr %p, align 2, !tbaa !0, !range !3
  store i32 %x, ptr %one, align 4, !nontemporal !4
  %y = load atomic i32, ptr %p syncscope("singlethread") acquire, align 4
  store atomic volatile i32 %y, ptr %p seq_cst, align 4
  %pair = cmpxchg weak volatile ptr %p, i32 %x, i32 %y syncscope("agent") acq_rel monotonic, align 8
  %done = extractvalue { i32, i1 } %pair, 1
  %old = atomicrmw volatile umin ptr %p, i32 1 release, align 4
  %sum = atomicrmw fadd ptr %p, float 1.0 monotonic, align 4
  %next = va_arg ptr %p, i64
  fence seq_cst
  call void @llvm.experimental.noalias.scope.decl(metadata !7)
  ret void
}

; Its blocks are out of order, so that operands lie ahead.
define float @ahead(i32 %n) {
entry:
  br label %definitions
uses:
  %twice = fadd float %f, %f
  %vector = insertelement <2 x float> %v, float %f, i32 %i
  %mixed = shufflevector <2 x float> %v, <2 x float> %v, <2 x i32> zeroinitializer
  %chosen = select i1 %c, float %f, float %f
  store float %f, ptr %p, align 4
  call i32 (ptr, ...) @print(ptr %p, i32 signext %i)
  switch i32 %i, label %definitions [ i32 -1, label %"the end" i32 7, label %uses ]
definitions:
  %i = phi i32 [ 0, %entry ], [ %next, %uses ], [ %next, %definitions ]
  %f = phi nnan float [ 1.0, %entry ], [ %twice, %uses ], [ %f, %definitions ]
  %next = add i32 %i, 1
  %v = bitcast i64 1 to <2 x float>
  %p = inttoptr i32 %i to ptr
  %c = icmp ult i32 %i, %n
  br i1 %c, label %uses, label %definitions, !llvm.loop !5
"the end":
  ret float %chosen
}

define i32 @calls(ptr %f, ...) {
  %1 = tail call afn fastcc noundef float %f(float inreg 1.0) nounwind
  notail call void @nothing() [ "deopt"(float %1, i8 1), "other"() ]
  call void @llvm.assume(i1 true) [ "align"(ptr %f, i64 16) ]
  %2 = call i32 asm sideeffect inteldialect "mov $0, \221\22", "=r,~{memory}"()
  callbr void asm "", "!i"() to label %3 [label %5]
3:
  %4 = musttail call i32 (ptr, ...) @print(ptr %f, ...)
  ret i32 %4
5:
  unreachable
}

define double @strict(double %x) strictfp {
  %root = call double @llvm.experimental.constrained.sqrt.f64(double %x, metadata !"round.dynamic", metadata !"fpexcept.strict") strictfp
  ret double %root
}

define i32 @landing() personality ptr @personality {
  %1 = invoke coldcc i32 (ptr, ...) @print(ptr null) to label %2 unwind label %4
2:
  invoke void @nothing() to label %3 unwind label %4
3:
  ret i32 %1
4:
  %5 = landingpad { ptr, i32 } cleanup catch ptr null filter [1 x ptr] [ptr @nothing]
  resume { ptr, i32 } %5
}

define void @funclets() personality ptr @personality {
  invoke void @nothing() to label %done unwind label %choose
choose:
  %switch = catchswitch within none [label %catch] unwind label %clean
catch:
  %caught = catchpad within %switch [ptr null, i32 64]
  catchret from %caught to label %done
clean:
  %cleaning = cleanuppad within none []
  cleanupret from %cleaning unwind to caller
done:
  ret void
}

!0 = !{!1, !1, i64 0}
!1 = !{!"int", !2, i64 0}
!2 = !{!"root"}
!3 = !{i32 0, i32 9}
!4 = !{i32 1}
!5 = distinct !{!5, !6}
!6 = !{!"llvm.loop.vectorize.width", i32 8}
!7 = !{!8}
!8 = distinct !{!8, !9}
!9 = distinct !{!9}
