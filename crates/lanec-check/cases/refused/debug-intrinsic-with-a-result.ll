; refused all: llvm.dbg.size
declare i32 @llvm.dbg.size(i32)

define i32 @uses_it(i32 %x) {
  %size = call i32 @llvm.dbg.size(i32 %x)
  ret i32 %size
}
