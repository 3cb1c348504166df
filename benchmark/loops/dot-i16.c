void kernel(const short *x, const short *y, int *restrict out) {
  int sum = 0;
  for (int i = 0; i < 2047; i++) sum += x[i] * y[i];
  *out = sum;
}
