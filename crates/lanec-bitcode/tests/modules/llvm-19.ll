; Since LLVM 19
@table = global [4 x ptr] zeroinitializer, code_model "large"
@inside = global ptr getelementptr inbounds inrange(-8, 16) ([4 x ptr], ptr @table, i64 0, i64 1)
@unsigned = global ptr getelementptr nuw (i8, ptr @table, i64 1)
@signed = global ptr ptrauth (ptr @table, i32 2, i64 7, ptr @signed)
@block = global ptr blockaddress(@flags, %6)
@near = global ptr dso_local_equivalent @reads

declare void @reads(ptr initializes((0, 4), (8, 12)) writable dead_on_unwind) memory(read, argmem: readwrite)
declare void @private_state(target("spirv.Image", float, 1, 2)) memory(inaccessiblemem: write)
declare range(i8 -3, 9) i8 @ranges(i128 range(i128 -1, 18446744073709551616), float nofpclass(nan ninf psub)) memory(none)

define preserve_nonecc float @flags(i32 %a, ptr %p) {
  %1 = or disjoint i32 %a, 1
  %2 = trunc nuw nsw i32 %1 to i8
  %3 = zext nneg i8 %2 to i64
  %4 = getelementptr nusw nuw i8, ptr %p, i64 %3
  %5 = atomicrmw udec_wrap ptr %4, i32 1 monotonic, align 4
  br label %6
6:
  %7 = uitofp nneg i32 %5 to float
  ret float %7
}
