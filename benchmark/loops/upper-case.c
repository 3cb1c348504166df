void kernel(const char *x, void *unused, char *restrict out) {
  for (int i = 0; i < 4099; i++) out[i] = x[i] >= 'a' && x[i] <= 'z' ? x[i] - 32 : x[i];
}
