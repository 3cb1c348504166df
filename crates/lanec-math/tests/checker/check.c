/* Measures the error of the kernels in kernels.h, and prints for each "name worst-ULP x y checksum".
 *
 *   check SAMPLES [NAME]...   the hard cases and this many random ones, against the C library's long double
 *   check all [NAME]...       every float, against the kernel for doubles, for the functions of one argument
 *
 * It fails if an error is over the bound, a sine passes 1 or misses it at a crest, or a vector's lane differs from the scalar result.
 */
#define _GNU_SOURCE
#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef void Kernel(void *out, const void *x, const void *y, int64_t count);

typedef struct {
  const char *name;
  bool is_float, is_binary, stays_within_one;
  int parity;       /* 1 for an even function, -1 for an odd one. */
  double low, high; /* Where its arguments usually lie. */
  long double (*reference)(long double x, long double y);
  Kernel *vector, *scalar, *doubles;
} Function;

#include "kernels.h"

#define BOUND 3.5
#define LENGTH(array) (sizeof(array) / sizeof *(array))
enum { BATCH = 1024 };

static const Function *function;
static double xs[BATCH], ys[BATCH], worst, worst_x, worst_y;
static int filled, batches;
static uint64_t state, checksum;
static bool has_failed;

static void fail(const char *why, double x, double y) {
  static int told;
  if (told++ < 20) fprintf(stderr, "%s(%a, %a) %s\n", function->name, x, y, why);
  has_failed = true;
}

static uint64_t bits_of(double x) {
  uint64_t bits;
  memcpy(&bits, &x, sizeof bits);
  return bits;
}

static double double_of(uint64_t bits) {
  double x;
  memcpy(&x, &bits, sizeof x);
  return x;
}

static float float_of(uint32_t bits) {
  float x;
  memcpy(&x, &bits, sizeof x);
  return x;
}

static int precision(void) { return function->is_float ? FLT_MANT_DIG : DBL_MANT_DIG; }
static int greatest_exponent(void) { return function->is_float ? FLT_MAX_EXP : DBL_MAX_EXP; }
static double narrowed(long double x) { return function->is_float ? (float)x : (double)x; }

static double error(double got, long double wanted) {
  if (isnan(got) || isnan(wanted)) return isnan(got) && isnan(wanted) ? 0 : INFINITY;
  if (!signbit(got) != !signbit(wanted)) return INFINITY;
  if (isinf(got) || isinf(wanted) || wanted == 0) return got == narrowed(wanted) ? 0 : INFINITY;
  double near = fmin(fabs((double)wanted), DBL_MAX);
  /* The last place of the true value, which may lie just below the power of two that it rounds to. */
  double binade = double_of((bits_of(near) - (near > fabsl(wanted))) & 0x7ffull << 52);
  binade = fmax(binade, function->is_float ? FLT_MIN : DBL_MIN);
  return fabsl(got - wanted) / binade / (function->is_float ? FLT_EPSILON : DBL_EPSILON);
}

static void judge(double x, double y, double got, long double wanted) {
  double ulps = error(got, wanted);
  if (ulps > worst) worst = ulps, worst_x = x, worst_y = y;
  if (function->stays_within_one && fabs(got) > 1) fail("is beyond 1", x, y);
  bool is_landmark = x == 0 || isinf(x) || x == narrowed(M_PI_2) || x == narrowed(M_PI);
  if (is_landmark && fabs(narrowed(wanted)) == 1 && !function->is_binary && fabs(got) != 1) fail("misses 1", x, y);
}

static void run(Kernel *kernel, double *results) {
  if (!function->is_float) return kernel(results, xs, ys, BATCH);
  float x[BATCH], y[BATCH], out[BATCH];
  for (int i = 0; i < BATCH; i++) x[i] = xs[i], y[i] = ys[i];
  kernel(out, x, y, BATCH);
  for (int i = 0; i < BATCH; i++) results[i] = out[i];
}

static uint64_t canonical(double x) { return isnan(x) ? 1 : bits_of(x); }

static void flush(void) {
  double got[BATCH], alone[BATCH];
  bool compares_lanes = batches++ < 1000;
  run(function->vector, got);
  if (compares_lanes) run(function->scalar, alone);
  for (int i = 0; i < filled; i++) {
    judge(xs[i], ys[i], got[i], function->reference(xs[i], ys[i]));
    if (compares_lanes && canonical(got[i]) != canonical(alone[i])) fail("depends on its neighbours", xs[i], ys[i]);
    checksum = (checksum ^ canonical(got[i])) * 0x9e3779b97f4a7c15u + (checksum >> 32);
  }
  filled = 0;
}

static void try(double x, double y) {
  xs[filled] = narrowed(x), ys[filled] = narrowed(y);
  if (++filled == BATCH) flush();
}

/* The number that lies so many places further from zero. */
static double stepped(double x, int places) {
  for (int step = 0; step < abs(places); step++) {
    double towards = places > 0 ? copysign(INFINITY, x) : 0;
    x = function->is_float ? nextafterf(x, towards) : nextafter(x, towards);
  }
  return x;
}

static void try_around(double x, double y) {
  for (int places = -2; places <= 2; places++) try(stepped(x, places), y), try(-stepped(x, places), y);
}

static void try_hard_cases(void) {
  int top = greatest_exponent(), digits = precision();
  double most = stepped(INFINITY, -1), least = stepped(0, 1);
  double special[] = {0, least, ldexp(1, 2 - top), 0.25, 0.5, 1, 1.5, 2, 3, 4, 10, ldexp(1, digits - 1) + 1,
                      ldexp(1, digits), stepped(1, 1), stepped(1, -1), most, INFINITY, NAN};
  for (size_t i = 0; i < LENGTH(special); i++) {
    for (size_t j = 0; j < (function->is_binary ? LENGTH(special) : 1); j++)
      try_around(special[i], special[j]), try_around(special[i], -special[j]);
  }
  /* Where results overflow or underflow, and where a reduction or a cold path begins. */
  int exponents[] = {top, top + 1, top - 2, top - 3, top - 4, top + digits - 2, top + digits - 3, top * 3 / 2, 1, 2, 3};
  for (size_t i = 0; i < LENGTH(exponents); i++) {
    for (double n = exponents[i] - 0.5; n <= exponents[i]; n += 0.5)
      try_around(n, 1), try_around(n * M_LN2, 1), try_around(n * M_LN2 / M_LN10, 1), try_around(sqrt(n * M_LN2), 1);
  }
  for (int exponent = 3 - top - digits; exponent < top; exponent += abs(exponent) < 60 ? 1 : top / 64) {
    double power = ldexp(1, exponent);
    try_around(power, power), try_around(power * M_SQRT2, 1), try_around(power * M_PI, 1);
  }
  /* The double and the float that come nearest to a multiple of pi / 2. */
  try_around(0x1.6ac5b262ca1ffp849, 1), try_around(0x1.6ac5b262ca1ffp850, 1), try_around(0x1.f37c8ap95, 1);
}

static uint64_t random_bits(void) {
  uint64_t z = state += 0x9e3779b97f4a7c15u;
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9u;
  z = (z ^ z >> 27) * 0x94d049bb133111ebu;
  return z ^ z >> 31;
}

static double between(double low, double high) { return low + (high - low) * (random_bits() >> 11) * 0x1p-53; }

/* Up to a power of two that is drawn from `least` to `greatest`, with either sign. */
static double of_size(int least, int greatest) {
  int exponent = least + random_bits() % (greatest - least + 1);
  return ldexp(between(-1, 1), exponent);
}

static double random_argument(int kind) {
  switch (kind) {
    case 0: return function->is_float ? float_of(random_bits()) : double_of(random_bits());
    case 1: return of_size(-precision(), 11);
    case 2: return 1 + of_size(-precision(), 0);
    case 3: return round(of_size(1, precision())) * M_PI_2;
    case 4: return between(-2, 2);
    case 5: return between(-1, 1) * greatest_exponent() * 1.1;
    default: return between(function->low, function->high);
  }
}

static void try_random_cases(long long count) {
  int kind = 0;
  for (long long i = 0; i < count; i++) {
    /* Runs of one kind take the hot path, and mixed ones put usual lanes beside rare ones. */
    if (i % 64 == 0 || i % 256 < 64) kind = random_bits() % 8;
    double x = narrowed(random_argument(kind)), y = random_argument(i % 2 ? kind : (int)(random_bits() % 8));
    if (i % 8 == 0) y = round(y);
    /* A power that is anywhere in range, however near to 1 its base is. */
    if (i % 8 == 2) y = between(-1.2, 1) * greatest_exponent() * (fabs(x) + 1) / (fabs(x) - 1) / 2.9;
    /* Signalling NaNs are left out: C doesn't fix what they give. */
    try(isnan(x) ? NAN : x, isnan(y) ? NAN : y);
  }
}

/* Whether any result might be a new worst one. It has no branches, so that the compiler vectorises it. */
static bool has_doubts(const float *got, const double *wanted) {
  double allowed = worst * FLT_EPSILON, limit = function->stays_within_one ? 1 : INFINITY;
  int64_t doubts = 0;
  for (int i = 0; i < BATCH; i++) {
    double found = got[i], binade = double_of(bits_of(wanted[i]) & 0x7ffull << 52);
    double room = allowed * (binade > FLT_MIN ? binade : FLT_MIN);
    bool is_near = (fabs(found - wanted[i]) < room) & (fabs(found) <= limit) & (wanted[i] != 0);
    bool is_right_extreme = (got[i] == (float)wanted[i]) & ((found == 0) | (fabs(found) == INFINITY));
    bool has_right_sign = !((bits_of(found) ^ bits_of(wanted[i])) >> 63);
    bool is_right_nan = (found != found) & (wanted[i] != wanted[i]);
    doubts += !(((is_near | is_right_extreme) & has_right_sign) | is_right_nan);
  }
  return doubts;
}

/* The negative arguments of an even or odd function need no reference: they must mirror the positive ones. */
static void try_mirrored(float *x, const float *got) {
  float mirrored[BATCH], parity = function->parity;
  for (int i = 0; i < BATCH; i++) x[i] = -x[i];
  function->vector(mirrored, x, x, BATCH);
  int differences = 0;
  for (int i = 0; i < BATCH; i++) {
    float wanted = parity * got[i];
    bool is_same = (mirrored[i] == wanted) & (copysignf(1, mirrored[i]) == copysignf(1, wanted));
    differences += !(is_same | ((wanted != wanted) & (mirrored[i] != mirrored[i])));
  }
  if (differences) fail("starts a batch that doesn't mirror its negation", x[0], 0);
}

static void try_all_floats(void) {
  static float x[BATCH], got[BATCH];
  static double wanted[BATCH];
  for (uint64_t first = 0; first < 1ull << (function->parity ? 31 : 32); first += BATCH) {
    for (uint32_t i = 0; i < BATCH; i++) xs[i] = x[i] = float_of((uint32_t)first + i);
    function->vector(got, x, x, BATCH);
    function->doubles(wanted, xs, xs, BATCH);
    if (has_doubts(got, wanted))
      for (int i = 0; i < BATCH; i++) judge(x[i], 0, got[i], wanted[i]);
    if (function->parity) try_mirrored(x, got);
  }
}

int main(int argc, char **argv) {
  bool is_exhaustive = !strcmp(argv[1], "all");
  for (function = functions; function < functions + LENGTH(functions); function++) {
    bool is_chosen = argc == 2;
    for (int i = 2; i < argc; i++) is_chosen |= !strncmp(function->name, argv[i], strlen(argv[i]));
    if (!is_chosen || (is_exhaustive && (function->is_binary || !function->is_float))) continue;
    worst = state = checksum = batches = 0;
    try_hard_cases();
    try_random_cases(is_exhaustive ? 100000 : atoll(argv[1]));
    flush();
    if (is_exhaustive) try_all_floats();
    if (worst > BOUND) fail("is too far off", worst_x, worst_y);
    printf("%-20s %.2f %a %a %016llx\n", function->name, worst, worst_x, worst_y, (unsigned long long)checksum);
    fflush(stdout);
  }
  return has_failed;
}
