typedef struct { float x, y, z; } Vector;
void kernel(const Vector *a, const Vector *b, Vector *restrict out) {
  for (int i = 0; i < 512; i++)
    out[i] = (Vector){a[i].y * b[i].z - a[i].z * b[i].y, a[i].z * b[i].x - a[i].x * b[i].z, a[i].x * b[i].y - a[i].y * b[i].x};
}
