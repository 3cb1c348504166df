; Stack that is taken at run time, or again in each trip, beside fixed slots and arguments on the stack.
; data: int n=1..3000 trips=1..6

define internal i64 @sum(ptr %p, i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f, i64 %g, i64 %h, i64 %i) noinline {
  %x = load volatile i64, ptr %p
  %y = add i64 %x, %h
  %z = xor i64 %y, %i
  ret i64 %z
}

define i64 @sized(i64 %n, i64 %seed) {
  %fixed = alloca i64
  store volatile i64 %seed, ptr %fixed
  %words = alloca i64, i64 %n, align 64
  %top = sub i64 %n, 1
  %last = getelementptr i64, ptr %words, i64 %top
  store volatile i64 7, ptr %words
  store volatile i64 %n, ptr %last
  %a = call i64 @sum(ptr %words, i64 %n, i64 %n, i64 %n, i64 %n, i64 %n, i64 %n, i64 %n, i64 %seed, i64 %top)
  %b = call i64 @sum(ptr %fixed, i64 %a, i64 %a, i64 %a, i64 %a, i64 %a, i64 %a, i64 %a, i64 %a, i64 %n)
  %c = load volatile i64, ptr %words
  %r = add i64 %b, %c
  ret i64 %r
}

; Each trip's slot must outlive the next trip's.
define i64 @linked(i64 %trips, i64 %seed) {
entry:
  %first = alloca i64
  store volatile i64 %seed, ptr %first
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %previous = phi ptr [ %first, %entry ], [ %slot, %loop ]
  %slot = alloca i64
  store volatile i64 0, ptr %slot
  %old = load volatile i64, ptr %previous
  %new = mul i64 %old, 3
  store volatile i64 %new, ptr %slot
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %trips
  br i1 %more, label %loop, label %done
done:
  ret i64 %new
}

define i64 @released(i64 %trips, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %total = phi i64 [ 0, %entry ], [ %added, %loop ]
  %saved = call ptr @llvm.stacksave.p0()
  %words = alloca i64, i64 %n
  store volatile i64 %total, ptr %words
  %added = call i64 @sum(ptr %words, i64 %i, i64 %i, i64 %i, i64 %i, i64 %i, i64 %i, i64 %i, i64 %n, i64 %i)
  call void @llvm.stackrestore.p0(ptr %saved)
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %trips
  br i1 %more, label %loop, label %done
done:
  ret i64 %added
}
