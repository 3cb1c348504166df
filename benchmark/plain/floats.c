/* The data are small whole numbers, so that fusing and reordering change no result. */

KERNEL(rectify, float, float) {
  for (int i = 0, n = UNKNOWN(2003); i < n; i++) out[i] = a[i] > 0 ? a[i] : 0;
}

KERNEL(choose_formula, float, float) {
  for (int i = 0, n = UNKNOWN(2003); i < n; i++) {
    if (a[i] > b[i]) out[i] = 2 * a[i];
    else out[i] = b[i] - a[i];
  }
}

SEPARATE_KERNEL(smooth_with_edges, float, float) {
  for (int i = 0, n = UNKNOWN(1003); i < n; i++) out[i] = (i > 0 ? a[i - 1] : 0) + a[i] + (i < n - 1 ? a[i + 1] : 0);
}

SEPARATE_KERNEL(complex_products, float, float) {
  for (int i = 0, n = UNKNOWN(1003); i < n; i++) {
    out[2 * i] = a[2 * i] * b[2 * i] - a[2 * i + 1] * b[2 * i + 1];
    out[2 * i + 1] = a[2 * i] * b[2 * i + 1] + a[2 * i + 1] * b[2 * i];
  }
}

SEPARATE_KERNEL(unit_vectors, float, float) {
  for (int i = 0, n = UNKNOWN(501); i < n; i++) {
    const float *v = a + 3 * i;
    float scale = 1 / sqrtf(v[0] * v[0] + v[1] * v[1] + v[2] * v[2] + 1);
    for (int axis = 0; axis < 3; axis++) out[3 * i + axis] = v[axis] * scale;
  }
}

KERNEL(dot_in_order, float, float) {
  float sum = 0;
  for (int i = 0, n = UNKNOWN(2003); i < n; i++) sum += a[i] * b[i];
  *out = sum;
}

KERNEL(index_of_least, float, float) {
  int best = 0;
  for (int i = 1, n = UNKNOWN(2003); i < n; i++)
    if (a[i] < a[best]) best = i;
  *out = best;
}

SEPARATE_KERNEL(polynomial_of_any_degree, float, float) {
  int n = UNKNOWN(1001), degree = UNKNOWN(5);
  for (int i = 0; i < n; i++) {
    float sum = b[degree];
    for (int power = degree - 1; power >= 0; power--) sum = sum * a[i] + b[power];
    out[i] = sum;
  }
}

SEPARATE_KERNEL(nearest_centre, float, float) {
  int points = UNKNOWN(501), centres = UNKNOWN(16);
  for (int i = 0; i < points; i++) {
    float least = 1e30f;
    int nearest = 0;
    for (int j = 0; j < centres; j++) {
      float x = a[2 * i] - b[2 * j], y = a[2 * i + 1] - b[2 * j + 1], distance = x * x + y * y;
      if (distance < least) least = distance, nearest = j;
    }
    out[i] = nearest;
  }
}

SEPARATE_KERNEL(column_sums, float, float) {
  int rows = UNKNOWN(61), columns = UNKNOWN(75);
  for (int j = 0; j < columns; j++) {
    out[j] = 0;
    for (int i = 0; i < rows; i++) out[j] += a[i * columns + j];
  }
}

SEPARATE_KERNEL(convolve_3x3, float, float) {
  int side = UNKNOWN(50);
  for (int y = 0; y < side; y++)
    for (int x = 0; x < side; x++) {
      float sum = 0;
      for (int dy = 0; dy < 3; dy++)
        for (int dx = 0; dx < 3; dx++) sum += b[3 * dy + dx] * a[(y + dy) * (side + 2) + x + dx];
      out[y * side + x] = sum;
    }
}

KERNEL(triple_loop_product, float, float) {
  int m = UNKNOWN(48), n = UNKNOWN(48), k = UNKNOWN(48);
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++) {
      out[i * n + j] = 0;
      for (int p = 0; p < k; p++) out[i * n + j] += a[i * k + p] * b[p * n + j];
    }
}
