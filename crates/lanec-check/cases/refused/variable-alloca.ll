; refused all: `alloca`
declare void @use(ptr)

define void @kernel(i64 %n) {
  %p = alloca float, i64 %n
  call void @use(ptr %p)
  ret void
}
