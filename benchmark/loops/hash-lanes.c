void kernel(const unsigned *x, void *unused, unsigned *restrict out) {
  for (int i = 0; i < 1024; i++) {
    unsigned h = x[i] * 0xcc9e2d51;
    h = (h << 15 | h >> 17) * 0x1b873593;
    out[i] = (h ^ h >> 16) % 1009;
  }
}
