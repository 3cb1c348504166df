; Has copies of some of first.ll's definitions, and takes the place of one.
$shared = comdat any
$counter = comdat any

@counter = linkonce_odr global i64 0, comdat
@merged = weak_odr global i64 0

declare void @say(i64)

define linkonce_odr i64 @shared() noinline comdat {
  %before = load i64, ptr @counter
  %after = add i64 %before, 1
  store i64 %after, ptr @counter
  call void @say(i64 %after)
  ret i64 %after
}

define i64 @replaced() {
  ret i64 6
}

define i64 @from_second() {
  store i64 5, ptr @merged
  %count = call i64 @shared()
  ret i64 %count
}
