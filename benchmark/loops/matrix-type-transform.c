typedef float Matrix __attribute__((matrix_type(4, 4)));
typedef float Column __attribute__((matrix_type(4, 1)));
void kernel(float *m, float *points, float *restrict out) {
  Matrix transform = __builtin_matrix_column_major_load(m, 4, 4, 4);
  for (int i = 0; i < 256; i++) {
    Column point = __builtin_matrix_column_major_load(points + 4 * i, 4, 1, 4);
    __builtin_matrix_column_major_store(transform * point, out + 4 * i, 4);
  }
}
