typedef float Tile __attribute__((matrix_type(8, 8)));
void kernel(float *a, float *b, float *restrict c) {
  for (int j = 0; j < 32; j += 8)
    for (int i = 0; i < 32; i += 8) {
      Tile sum = __builtin_matrix_column_major_load(c + j * 32 + i, 8, 8, 32);
      for (int k = 0; k < 32; k += 8)
        sum += __builtin_matrix_column_major_load(a + k * 32 + i, 8, 8, 32) * __builtin_matrix_column_major_load(b + j * 32 + k, 8, 8, 32);
      __builtin_matrix_column_major_store(sum, c + j * 32 + i, 32);
    }
}
