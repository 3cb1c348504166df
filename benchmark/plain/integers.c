/* The data are random bytes. */

SEPARATE_KERNEL(saturating_sum, uint8_t, uint8_t) {
  for (int i = 0, n = UNKNOWN(4003); i < n; i++) out[i] = a[i] + b[i] > 255 ? 255 : a[i] + b[i];
}

KERNEL(upper_case, char, char) {
  for (int i = 0, n = UNKNOWN(4003); i < n; i++) out[i] = a[i] >= 'a' && a[i] <= 'z' ? a[i] - 32 : a[i];
}

KERNEL(squared_error, uint8_t, int64_t) {
  int64_t sum = 0;
  for (int i = 0, n = UNKNOWN(4003); i < n; i++) sum += (a[i] - b[i]) * (a[i] - b[i]);
  *out = sum;
}

KERNEL(checksum, uint8_t, uint32_t) {
  uint32_t sum = 1, sum_of_sums = 0;
  for (int i = 0, n = UNKNOWN(2003); i < n; i++) sum += a[i], sum_of_sums += sum;
  *out = sum_of_sums % 65521 << 16 | sum % 65521;
}

KERNEL(find_pair, uint8_t, int) {
  int i = 0;
  for (int n = UNKNOWN(4003); i < n; i++)
    if (a[i] == 0 && b[i] == 0) break;
  *out = i;
}

SEPARATE_KERNEL(pixels_over, uint8_t, uint8_t) {
  for (int i = 0, n = UNKNOWN(1003); i < n; i++)
    for (int c = 0; c < 4; c++) out[4 * i + c] = a[4 * i + c] + ((b[4 * i + c] * (255 - a[4 * i + 3]) + 127) >> 8);
}

static int larger(int x, int y) { return x > y ? x : y; }

SEPARATE_KERNEL(max_pool, uint8_t, uint8_t) {
  int rows = UNKNOWN(20), columns = UNKNOWN(100);
  for (int y = 0; y < rows; y++)
    for (int x = 0; x < columns; x++) {
      const uint8_t *top = a + 4 * y * columns + 2 * x, *bottom = top + 2 * columns;
      out[y * columns + x] = larger(larger(top[0], top[1]), larger(bottom[0], bottom[1]));
    }
}

SEPARATE_KERNEL(game_of_life, uint8_t, uint8_t) {
  int side = UNKNOWN(64);
  for (int y = 1; y < side - 1; y++)
    for (int x = 1; x < side - 1; x++) {
      int alive = 0;
      for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++) alive += a[(y + dy) * side + x + dx] & 1;
      out[y * side + x] = alive == 3 || (alive == 4 && a[y * side + x] & 1);
    }
}

SEPARATE_KERNEL(divide_by_constants, int, int) {
  for (int i = 0, n = UNKNOWN(2003); i < n; i++) out[i] = a[i] / 7 + a[i] % 10;
}

KERNEL(collatz_steps, int, int) {
  for (int i = 0, n = UNKNOWN(301); i < n; i++) {
    int steps = 0;
    for (unsigned value = i + 1; value != 1; steps++) value = value & 1 ? 3 * value + 1 : value / 2;
    out[i] = steps;
  }
}

/* These have no vector form. */

SEPARATE_KERNEL(keep_positive, int, int) {
  int kept = 0;
  for (int i = 0, n = UNKNOWN(2003); i < n; i++)
    if (a[i] > 0) out[kept++] = a[i];
}

KERNEL(insertion_sort, int, int) {
  for (int i = 0, n = UNKNOWN(100); i < n; i++) {
    int value = a[i], j = i;
    for (; j > 0 && out[j - 1] > value; j--) out[j] = out[j - 1];
    out[j] = value;
  }
}
