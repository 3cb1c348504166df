/* A program that links the static library still calls its own libm, which sets errno. */
#include <assert.h>
#include <errno.h>
#include <lanec.h>
#include <math.h>

static volatile double minus = -1, zero = 0, huge = 1.7e308, sink;

#define SETS(number, call) (errno = 0, sink = (call), assert(errno == (number)))

int main(void) {
  assert(lanec_version());
  SETS(EDOM, sqrt(minus)), SETS(EDOM, sqrtf(minus));
  SETS(EDOM, fmod(minus, zero)), SETS(EDOM, fmodf(minus, zero));
  SETS(ERANGE, fdim(huge, -huge));
  assert(cbrt(8 * minus) == -2 && floorf(minus / 2) == -1 && fma(minus, minus, 2) == 3);
}
