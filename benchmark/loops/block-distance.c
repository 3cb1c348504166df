void kernel(const unsigned char *x, const unsigned char *y, int *restrict out) {
  for (int block = 0; block < 32; block++) {
    int sum = 0;
    for (int row = 0; row < 16; row++)
      for (int i = 0; i < 16; i++) sum += __builtin_abs(x[row * 64 + i] - y[row * 64 + block + i]);
    out[block] = sum;
  }
}
