/* Kernels in clang's matrix_type. Clang's front end turns them into IR, and lanec does the rest:
 *
 *   clang -O2 -fenable-matrix -ffp-contract=fast -Xclang -disable-llvm-passes -S -emit-llvm transform.c
 *   lanec llc transform.ll -o transform.o --header transform.h
 *   cc main.c transform.o -o transform && ./transform
 */
typedef float mat4 __attribute__((matrix_type(4, 4)));
typedef float points16 __attribute__((matrix_type(4, 16)));

/* Moves `blocks` blocks of 16 homogeneous points through a camera, a view and a model matrix. */
void transform(points16 *restrict out, const points16 *points, long blocks, const mat4 *camera, const mat4 *view,
               const mat4 *model) {
  mat4 whole = *camera * *view * *model;
  for (long i = 0; i < blocks; i++) out[i] = whole * points[i];
}

/* Adds the points' outer products to `moments`, and returns its trace. */
float accumulate_moments(mat4 *restrict moments, const points16 *points, long blocks) {
  mat4 sum = *moments;
  for (long i = 0; i < blocks; i++) sum += points[i] * __builtin_matrix_transpose(points[i]);
  *moments = sum;
  return sum[0][0] + sum[1][1] + sum[2][2] + sum[3][3];
}
