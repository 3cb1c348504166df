void kernel(const unsigned char *x, const unsigned char *y, int *restrict out) {
  int sum = 0;
  for (int i = 0; i < 4096; i++) sum += (x[i] - y[i]) * (x[i] - y[i]);
  *out = sum;
}
