void kernel(const short *x, const short *taps, short *restrict out) {
  for (int i = 0; i < 2048; i++) {
    int sum = 0;
    for (int k = 0; k < 8; k++) sum += x[i + k] * taps[k];
    out[i] = sum >> 15;
  }
}
