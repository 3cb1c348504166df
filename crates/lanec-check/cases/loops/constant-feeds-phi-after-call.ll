; Zero is in a register before the call, which destroys it, and the phi needs it again afterwards.
; data: f16 way=19..21
define void @kernel(ptr %out, ptr %in, i16 %way) {
entry:
  %x = load half, ptr %in
  %whole = call i16 @llvm.fptoui.sat.i16.f16(half %x)
  store i16 %whole, ptr %out
  switch i16 %way, label %plain [
    i16 19, label %calls
    i16 20, label %calls
    i16 11, label %plain
    i16 14, label %stores
    i16 22, label %join
    i16 21, label %stores
  ]
plain:
  br label %join
calls:
  %rest = frem half %x, 3.0
  br label %join
stores:
  store <16 x half> zeroinitializer, ptr %out, align 2
  br label %join
join:
  %first = phi half [ 5.0, %entry ], [ %x, %plain ], [ %rest, %calls ], [ %x, %stores ]
  %second = phi half [ %x, %entry ], [ 3.0, %plain ], [ 0.0, %calls ], [ 0.0, %stores ]
  %at_first = getelementptr half, ptr %out, i64 1
  store half %first, ptr %at_first
  %at_second = getelementptr half, ptr %out, i64 2
  store half %second, ptr %at_second
  ret void
}
