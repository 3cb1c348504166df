void kernel(const unsigned long *x, const unsigned long *y, long *restrict out) {
  long sum = 0;
  for (int i = 0; i < 1024; i++) sum += __builtin_popcountl(x[i] ^ y[i]);
  *out = sum;
}
