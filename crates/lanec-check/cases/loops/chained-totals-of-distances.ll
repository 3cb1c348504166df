; The total of each row starts from that of the row before, as clang leaves a sum of absolute differences.
; data: int
; has x86: vpsadbw
; lacks x86: vpmovzx
define i32 @distance(ptr %x, ptr %y, i32 %start) {
  %x1 = getelementptr i8, ptr %x, i64 64
  %y1 = getelementptr i8, ptr %y, i64 64
  %first = call i32 @row(ptr %x, ptr %y, i32 %start)
  %second = call i32 @row(ptr %x1, ptr %y1, i32 %first)
  ret i32 %second
}

define internal i32 @row(ptr %x, ptr %y, i32 %start) {
  %a = load <16 x i8>, ptr %x, align 1
  %b = load <16 x i8>, ptr %y, align 1
  %wide.a = zext <16 x i8> %a to <16 x i32>
  %wide.b = zext <16 x i8> %b to <16 x i32>
  %difference = sub nsw <16 x i32> %wide.a, %wide.b
  %distance = call <16 x i32> @llvm.abs.v16i32(<16 x i32> %difference, i1 true)
  %carried = insertelement <16 x i32> zeroinitializer, i32 %start, i64 0
  %sum = add <16 x i32> %distance, %carried
  %total = call i32 @llvm.vector.reduce.add.v16i32(<16 x i32> %sum)
  ret i32 %total
}
