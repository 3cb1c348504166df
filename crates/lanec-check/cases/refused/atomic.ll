; refused all: `atomicrmw`
define i32 @kernel(ptr %a) {
  %r = atomicrmw add ptr %a, i32 1 seq_cst
  ret i32 %r
}
