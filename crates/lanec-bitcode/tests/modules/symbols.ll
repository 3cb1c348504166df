; Since LLVM 15
source_filename = "a \22file\22\0A.c"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

module asm "first"
module asm "  \22second\22"

%pair = type { i32, %"odd name" }
%"odd name" = type <{ i8, double }>
%0 = type { [2 x <3 x half>] }
%hidden = type opaque

$shared = comdat any
$"with space" = comdat nodeduplicate

@0 = private unnamed_addr constant [4 x i8] c"a\22\FF\00", align 1
@bytes = internal constant [3 x i8] c"a\00b", section "data one", align 4096
@shared = linkonce_odr hidden global %pair { i32 -7, %"odd name" <{ i8 -128, double 0x7FF4000000000001 }> }, comdat
@"9 lives" = weak protected global %0 zeroinitializer, comdat($"with space"), !note !0
@outside = external dso_local global %hidden
@maybe = extern_weak global i8
@tls = thread_local(initialexec) local_unnamed_addr global i64 -9223372036854775808
@common = common global i32 0
@far = addrspace(3) externally_initialized global ptr addrspace(3) @far, partition "part", no_sanitize_address #1
@floats = global { half, bfloat, float, float, float, x86_fp80, fp128, ppc_fp128, x86_fp80 } { half 0xH7D01, bfloat 0xRBF80, float 0x7FF0000020000000, float 0x36A0000000000000, float -0.0, x86_fp80 0xKC0008123456789ABCDEF, fp128 0xL0123456789ABCDEF3FFF000000000001, ppc_fp128 0xM3FF00000000000003C90000000000000, x86_fp80 0xK00000000000000000000 }
@integers = global { i1, i7, i65, i128, i128, i128, i256 } { i1 true, i7 -64, i65 -1, i128 18446744073709551615, i128 -170141183460469231731687303715884105728, i128 9223372036854775808, i256 10000000000000000000000000000000000000000000000000000000005 }
@data = global { [2 x i16], <2 x float>, <2 x i8>, <2 x i1>, <2 x half>, {} } { [2 x i16] [i16 -1, i16 2], <2 x float> <float 1.5, float -2.0>, <2 x i8> <i8 -3, i8 4>, <2 x i1> <i1 true, i1 poison>, <2 x half> <half 1.0, half undef>, {} zeroinitializer }
@addresses = global [4 x ptr] [ptr getelementptr inbounds (%pair, ptr @shared, i64 0, i32 1), ptr getelementptr (i8, ptr @0, i64 -3), ptr inttoptr (i64 64 to ptr), ptr no_cfi @later]
@distance = global i32 trunc (i64 sub nsw (i64 ptrtoint (ptr @bytes to i64), i64 ptrtoint (ptr @0 to i64)) to i32)
@llvm.used = appending global [1 x ptr] [ptr @bytes], section "llvm.metadata"

@other = weak_odr unnamed_addr alias i8, getelementptr (i8, ptr @bytes, i64 1)
@same = internal alias void (i1), ptr @later
@chosen = ifunc void (), ptr @resolver

declare !note !0 extern_weak void @1()
declare dllimport win64cc signext i8 @imported(ptr byval(%pair) align 8, ptr noalias nocapture dereferenceable(24), ...)
declare cc 99 ptr @allocate(i64, i64 allocalign) allocsize(0,1) allockind("alloc,zeroed") vscale_range(1,16)
declare ptr @one_size(i64) allocsize(0) uwtable(sync) alignstack(16)

define ptr @resolver() unnamed_addr #0 section "text two" align 64 gc "shadow-stack" prefix i32 1 prologue i8 -112 {
  ret ptr @1
}

define available_externally fastcc void @inlined(ptr sret(i64) %"a b", i32 inreg) !note !1 {
  ret void
}

define void @later(i1 %c) {
  br i1 %c, label %1, label %again
1:
  ret void
again:
  indirectbr ptr blockaddress(@later, %again), [label %1, label %again]
}

attributes #0 = { cold nounwind readnone uwtable "key" "a b"="c\0A\22d" }
attributes #1 = { "bss-section"="zeros" }

!named = !{!0, !1}
!odd\20name = !{}
!0 = !{!"text\00\22", null, i64 3, ptr @shared, !1}
!1 = distinct !{!1, !{}}
