// Frames of every shape, and exceptions. clang turns this into IR for each system, and lanec compiles that.
extern "C" {
void say(long long), throw_int(int), throw_double(double), fill(void *, long long), escape(void *);
int catch_int(void (*)(int), int);
long long count_bad_steps(void (*)(int), int);
long long sum_of(const char *kinds, ...);
void linking();
}

#define APART __attribute__((noinline))
typedef float floats __attribute__((vector_size(32)));

static volatile long long integers[16] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16};
static volatile double doubles[16] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16};
static volatile long long sink;

// Keeps a value in every callee-saved register while a statement runs, and gives their sum: 210 times `by`.
#define EACH(do) do(0) do(1) do(2) do(3) do(4) do(5) do(6) do(7) do(8) do(9) do(10) do(11) do(12) do(13)
#define TAKE(n) long long i##n = integers[n] * scale; double d##n = doubles[n] * scale;
#define ADD(n) +i##n + (long long)d##n
#define HOLDING(by, ...) ({ int scale = by; EACH(TAKE) __VA_ARGS__; 0 EACH(ADD); })

APART static void maybe_throw(int thrown) {
  if (thrown) throw_int(thrown);
}

APART static void touch(void *bytes) { *(volatile char *)bytes = 1; }

APART static void many(long long, long long, long long, long long, long long, long long, long long, long long,
                       long long last, volatile long long *to) {
  *to = last;
}
static auto *volatile call_many = many;

APART void leaf(int thrown) { sink = HOLDING(thrown + 2, sink = 0); }
APART void plain(int thrown) { sink = HOLDING(thrown + 2, maybe_throw(thrown)); }

APART void aligned(int thrown) {
  alignas(128) char bytes[200];
  sink = HOLDING(thrown + 2, (touch(bytes), maybe_throw(thrown + ((long long)bytes & 127))));
}

template <int size> APART void large(int thrown) {
  char bytes[size];
  sink = HOLDING(thrown + 2, (touch(bytes), maybe_throw(thrown)));
}

// The arrays must stay clear of each other, of the spills and of the arguments on the stack.
APART void growing(int thrown) {
  alignas(64) char fixed[64];
  sink = HOLDING(thrown + 2, for (int round = 1; round < 4; round++) {
    volatile long long cells[round * integers[15] * 40], wide __attribute__((aligned(256)));
    volatile char *more = (char *)__builtin_alloca_with_align(round * integers[2], 1024);
    cells[0] = round, wide = 5, *more = 7;
    touch(fixed);
    call_many(0, 0, 0, 0, 0, 0, 0, 0, 9, cells + 1);
    if (cells[0] != round || cells[1] != 9 || wide != 5 || *more != 7 || (long long)more % 128) say(-1);
    if (round == 3) maybe_throw(thrown);
  });
}

#ifdef __x86_64__
#ifdef _WIN32
#define OTHER __attribute__((sysv_abi))
#else
#define OTHER __attribute__((ms_abi))
#endif
APART OTHER long long other_convention(int thrown) { return HOLDING(thrown + 3, maybe_throw(thrown)); }
APART void mixed(int thrown) { sink = HOLDING(thrown + 2, if (other_convention(thrown) != 630) say(-2)); }
#else
APART void mixed(int thrown) { plain(thrown); }
#endif

static void (*const shapes[])(int) = {plain, aligned, large<3000>, large<4000>, large<9000>,
                                       large<70000>, growing, mixed};

static void through_frames() {
  for (auto shape : shapes) {
    shape(0);
    say(sink);
    say(catch_int(shape, 5));
  }
}

#ifdef __cpp_exceptions
struct Noisy {
  int number;
  ~Noisy() { say(number); }
};

APART static void cleans_up(int thrown) {
  Noisy outer{1};
  maybe_throw(0);
  Noisy inner{2};
  if (thrown == 7) throw_double(2.5);
  maybe_throw(thrown);
}

APART static void catches(int thrown) {
  try {
    try {
      cleans_up(thrown);
    } catch (double number) {
      say(number * 2);
      throw 11;
    } catch (char) {
      say(-1);
    }
  } catch (int number) {
    say(number);
    if (number == 9) throw;
  }
}

APART static void filters(int thrown) throw(int, char) { cleans_up(thrown); }

static void exceptions() {
  catches(0), catches(7), catches(8);
  say(catch_int(catches, 9));
  say(catch_int(filters, 4));
  for (auto shape : shapes) say(HOLDING(integers[0], try { shape(3); } catch (...){}));
}
#endif

APART static void overrun(int count) {
  char bytes[24];
  fill(bytes, count);
}

extern "C" void run(const char *name) {
  switch (*name) {
  case 'f': return through_frames();
  case 'l': return linking();
  case 'o': return overrun(24), say(1), overrun(64), say(2);
  case 'v':
    return say(sum_of("idldidldidldd", 1, 2.0, 3ll << 32, 4.0, (signed char)-5, 6.f, 7ll, 8.0, 9, 10.0, 11ll, 12.0, 13.0));
#ifdef __cpp_exceptions
  case 'e': return exceptions();
#endif
#ifdef __x86_64__
  case 's':
    say(count_bad_steps(leaf, 0));
    for (auto shape : shapes) say(count_bad_steps(shape, 0));
#endif
  }
}
