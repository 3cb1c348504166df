void kernel(const float *a, const float *x, float *restrict out) {
#pragma clang fp reassociate(on)
  for (int row = 0; row < 64; row++) {
    float sum = 0;
    for (int i = 0; i < 64; i++) sum += a[row * 64 + i] * x[i];
    out[row] = sum;
  }
}
