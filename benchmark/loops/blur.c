typedef unsigned char u8;
void kernel(const u8 in[66][66], void *unused, u8 out[restrict 64][64]) {
  for (int y = 0; y < 64; y++)
    for (int x = 0; x < 64; x++) {
      int sum = 4;
      for (int v = 0; v < 3; v++)
        for (int u = 0; u < 3; u++) sum += in[y + v][x + u];
      out[y][x] = sum / 9;
    }
}
