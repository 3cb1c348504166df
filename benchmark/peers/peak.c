/* Nothing but independent multiply-adds, in the widest registers. */
#ifdef __AVX512F__
#define BYTES 64
#else
#define BYTES 32
#endif
#define CHAINS 12
#define TRIPS 4096

typedef float Vector __attribute__((vector_size(BYTES)));

const double operations = 2.0 * BYTES / sizeof(float) * CHAINS * TRIPS;

__attribute__((min_vector_width(8 * BYTES))) void kernel(Vector *a, Vector *b, Vector *c) {
  Vector x = *a, y = *b, sums[CHAINS];
  for (int i = 0; i < CHAINS; i++) sums[i] = c[i];
  for (int trip = 0; trip < TRIPS; trip++)
    for (int i = 0; i < CHAINS; i++) sums[i] = __builtin_elementwise_fma(x, y, sums[i]);
  for (int i = 0; i < CHAINS; i++) c[i] = sums[i];
}
