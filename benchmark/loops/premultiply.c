typedef unsigned char u8;
void kernel(const u8 *in, void *unused, u8 *restrict out) {
  for (int i = 0; i < 4096; i += 4) {
    int a = in[i + 3];
    out[i] = in[i + 2] * a >> 8, out[i + 1] = in[i + 1] * a >> 8, out[i + 2] = in[i] * a >> 8, out[i + 3] = a;
  }
}
