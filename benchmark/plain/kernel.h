#include <math.h>
#include <stdint.h>
#include <stdlib.h>

/* A number that no compiler can know. */
#define UNKNOWN(number) ({ volatile int unknown = number; unknown; })

/* Each kernel reads `a` and `b`, and updates `out`. */
#define KERNEL(name, In, Out) void name(const In *a, const In *b, Out *out)
#define SEPARATE_KERNEL(name, In, Out) void name(const In *a, const In *b, Out *restrict out)
