void kernel(const short *x, void *unused, short *restrict out) {
  for (int i = 0; i < 1024; i++) out[i] = (x[2 * i] + x[2 * i + 1]) / 2, out[1024 + i] = x[2 * i] - x[2 * i + 1];
}
