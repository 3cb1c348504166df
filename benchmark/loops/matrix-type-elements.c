typedef double Matrix __attribute__((matrix_type(4, 4)));
static Matrix identity(void) {
  Matrix m;
  for (int i = 0; i < 4; i++)
    for (int j = 0; j < 4; j++) m[i][j] = i == j;
  return m;
}
static double trace(Matrix m) {
  double sum = 0;
  for (int i = 0; i < 4; i++) sum += m[i][i];
  return sum;
}
void kernel(const Matrix *a, const Matrix *b, Matrix *restrict out) {
  for (int i = 0; i < 16; i++) out[i] = (identity() - a[i] * b[i]) * trace(a[i]);
}
