void kernel(const float *x, void *unused, float *out) {
  for (int i = 0; i < 2000; i++) out[i] = x[i] > 0 ? x[i] : x[i] * .125f;
}
