; refused all: @count
@count = external thread_local global i32

define i32 @kernel() {
  %r = load i32, ptr @count
  ret i32 %r
}
