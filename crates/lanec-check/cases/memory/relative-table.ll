; data: i=0..1
@zero = private unnamed_addr constant [5 x i8] c"zero\00"
@one = private unnamed_addr constant [4 x i8] c"one\00"
@table = private unnamed_addr constant [2 x i32] [
  i32 trunc (i64 sub (i64 ptrtoint (ptr @zero to i64), i64 ptrtoint (ptr @table to i64)) to i32),
  i32 trunc (i64 sub (i64 ptrtoint (ptr @one to i64), i64 ptrtoint (ptr @table to i64)) to i32)
], align 4

define i8 @initial(i64 %i) {
  %offset = shl i64 %i, 2
  %name = call ptr @llvm.load.relative.i64(ptr @table, i64 %offset)
  %initial = load i8, ptr %name
  ret i8 %initial
}
