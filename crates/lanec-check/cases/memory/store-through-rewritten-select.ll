; The select is made anew without its `xor`, and must still be known to point into %data.
; data: int
define void @reloads(ptr noalias %out, ptr noalias %data, i1 %flag) {
  %before = load i32, ptr %data
  %second = getelementptr i32, ptr %data, i64 1
  %other = xor i1 %flag, true
  %chosen = select i1 %other, ptr %second, ptr %data
  store i32 5, ptr %chosen
  %after = load i32, ptr %data
  %change = sub i32 %after, %before
  store i32 %change, ptr %out
  ret void
}
