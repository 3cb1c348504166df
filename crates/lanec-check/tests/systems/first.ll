; With second.ll, what a module can ask of a linker and a loader. The test fills in the names of sections.
$shared = comdat any
$counter = comdat any

@counter = linkonce_odr global i64 0, comdat
@merged = weak_odr global i64 0
@zeros = global [5000 x i64] zeroinitializer, align 64
@numbers = internal constant [3 x i64] [i64 10, i64 20, i64 30]
@second_number = internal alias i64, getelementptr (i64, ptr @numbers, i64 1)
@pointers = constant [2 x ptr] [ptr getelementptr (i64, ptr @numbers, i64 2), ptr @from_second]
@distances = internal constant [2 x i32] [
  i32 0, i32 trunc (i64 sub (i64 ptrtoint (ptr @numbers to i64), i64 ptrtoint (ptr @distances to i64)) to i32)]
@placed = global i64 40, section "DATA_SECTION"
@kept = internal constant i64 1
@host_variable = external global i64
@llvm.used = appending global [1 x ptr] [ptr @kept], section "llvm.metadata"
@llvm.global_ctors = appending global [3 x { i32, ptr, ptr }] [
  { i32, ptr, ptr } { i32 65535, ptr @two, ptr null },
  { i32, ptr, ptr } { i32 65535, ptr @three, ptr null },
  { i32, ptr, ptr } { i32 300, ptr @one, ptr null }]
@llvm.global_dtors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 65535, ptr @last, ptr null }]

declare void @say(i64)
declare i64 @from_second()
declare extern_weak void @absent()

define internal void @one() {
  call void @say(i64 1)
  ret void
}

define internal void @two() {
  call void @say(i64 2)
  ret void
}

define internal void @three() {
  call void @say(i64 3)
  ret void
}

define internal void @last() {
  call void @say(i64 4)
  ret void
}

define linkonce_odr i64 @shared() noinline comdat {
  %before = load i64, ptr @counter
  %after = add i64 %before, 1
  store i64 %after, ptr @counter
  call void @say(i64 %after)
  ret i64 %after
}

define weak i64 @replaced() noinline {
  ret i64 -1
}

define hidden <2 x double> @marked(<2 x double> %x) noinline section "CODE_SECTION" align 256 prefix i64 50 {
  %r = fmul <2 x double> %x, <double 60.0, double 61.0>
  ret <2 x double> %r
}

define internal void @say_at(ptr %at) noinline {
  %number = load volatile i64, ptr %at
  call void @say(i64 %number)
  ret void
}

define internal void @say_low_bits(ptr %at) noinline {
  %address = ptrtoint ptr %at to i64
  %low = and i64 %address, 255
  call void @say(i64 %low)
  ret void
}

define void @linking() {
  call i64 @shared()
  %entry = load volatile ptr, ptr getelementptr (ptr, ptr @pointers, i64 1)
  call i64 %entry()
  call void @say_at(ptr @merged)
  %replaced = call i64 @replaced()
  call void @say(i64 %replaced)
  %distance = load volatile i32, ptr getelementptr (i32, ptr @distances, i64 1)
  %near = getelementptr i8, ptr @distances, i32 %distance
  call void @say_at(ptr %near)
  call void @say_at(ptr @second_number)
  %pointer = load volatile ptr, ptr @pointers
  call void @say_at(ptr %pointer)
  call void @say_at(ptr @placed)
  call void @say_at(ptr getelementptr (i64, ptr @marked, i64 -1))
  %product = call <2 x double> @marked(<2 x double> splat (double 1.0))
  %lane = extractelement <2 x double> %product, i32 1
  %whole = fptosi double %lane to i64
  call void @say(i64 %whole)
  call void @say_at(ptr @host_variable)
  call void @say_at(ptr getelementptr (i64, ptr @zeros, i64 4999))
  call void @say_low_bits(ptr @marked)
  call void @say_low_bits(ptr @absent)
  ret void
}
