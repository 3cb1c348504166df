; data: 0..2
; has x86: lock
define void @retain(ptr %count) {
  %old = atomicrmw add ptr %count, i64 1 monotonic, align 8
  ret void
}

define void @publish(ptr %flag) {
  fence release
  store i64 0, ptr %flag
  fence acquire
  ret void
}
