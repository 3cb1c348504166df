; Since LLVM 14
%node = type { i32, %node* }

@last = global %node { i32 1, %node* @last }
@field = global i32* getelementptr inbounds (%node, %node* @last, i64 0, i32 0)

define i8 @second(%node* %first, i8 (i8*)* %read) {
  %address = getelementptr %node, %node* %first, i64 0, i32 1
  %next = load %node*, %node** %address, align 8
  %bytes = bitcast %node* %next to i8*
  %byte = call i8 %read(i8* %bytes)
  ret i8 %byte
}
