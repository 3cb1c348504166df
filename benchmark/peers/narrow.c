/* C += A B on narrow, column-major operands, by libxsmm and oneDNN. */
#include <dnnl.h>
#include <libxsmm.h>
#include <stdlib.h>
#include <string.h>

enum { SIGNED_BYTES, MIXED_BYTES, SHORTS, HALVES, BFLOATS };

typedef struct {
  int side;
  libxsmm_gemmfunction multiply;
  /* Puts the terms of A in the groups that the kernel wants. Null for halves, which are widened instead: on most CPUs
     libxsmm has only slow reference code for them. */
  libxsmm_meltwfunction_unary group;
  float *copies[2];
} product;

/* Null if libxsmm has no such kernel for this CPU. */
product *xsmm_generate(int kind, int side) {
  const libxsmm_datatype lefts[] = {LIBXSMM_DATATYPE_I8, LIBXSMM_DATATYPE_I8, LIBXSMM_DATATYPE_I16,
                                    LIBXSMM_DATATYPE_F32, LIBXSMM_DATATYPE_BF16};
  libxsmm_datatype left = lefts[kind], right = kind == MIXED_BYTES ? LIBXSMM_DATATYPE_U8 : left;
  libxsmm_datatype sum = kind <= SHORTS ? LIBXSMM_DATATYPE_I32 : LIBXSMM_DATATYPE_F32;
  libxsmm_gemm_shape shape = libxsmm_create_gemm_shape(side, side, side, side, side, side, left, right, sum, sum);
  libxsmm_bitfield flags = kind == HALVES ? LIBXSMM_GEMM_FLAG_NONE : LIBXSMM_GEMM_FLAG_VNNI_A;
  product made = {side, libxsmm_dispatch_gemm(shape, flags, LIBXSMM_GEMM_PREFETCH_NONE)};
  if (!made.multiply) return NULL;
  if (kind != HALVES) {
    libxsmm_datatype moved = kind <= MIXED_BYTES ? LIBXSMM_DATATYPE_I8 : LIBXSMM_DATATYPE_BF16;
    made.group = libxsmm_dispatch_meltw_unary(
        kind <= MIXED_BYTES ? LIBXSMM_MELTW_TYPE_UNARY_TRANSFORM_NORM_TO_VNNI4
                            : LIBXSMM_MELTW_TYPE_UNARY_TRANSFORM_NORM_TO_VNNI2,
        libxsmm_create_meltw_unary_shape(side, side, side, side, moved, moved, moved), 0);
    if (!made.group) return NULL;
  }
  for (int index = 0; index < 2; index++) made.copies[index] = aligned_alloc(64, sizeof(float) * side * side);
  return memcpy(malloc(sizeof made), &made, sizeof made);
}

static float *widened(const _Float16 *from, float *restrict to, int side) {
  for (int index = 0; index < side * side; index++) to[index] = from[index];
  return to;
}

/* With `prepares_once`, A stands for weights that were put in groups, or widened, beforehand. */
void xsmm_repeat(const product *kernel, int prepares_once, void *a, void *b, void *c, unsigned long calls) {
  libxsmm_meltw_unary_param grouping = {.in.primary = a, .out.primary = kernel->copies[0]};
  libxsmm_gemm_param param = {.a.primary = kernel->copies[0], .b.primary = b, .c.primary = c};
  for (unsigned long call = 0; call < calls; call++) {
    int prepares = call == 0 || !prepares_once;
    if (prepares && kernel->group) kernel->group(&grouping);
    if (prepares && !kernel->group) widened(a, kernel->copies[0], kernel->side);
    if (!kernel->group) param.b.primary = widened(b, kernel->copies[1], kernel->side);
    kernel->multiply(&param);
  }
}

/* oneDNN's matrices are row-major, so it computes the transpose. It takes only bytes. */
void dnnl_repeat(int kind, int side, void *a, void *b, void *c, unsigned long calls) {
  const int32_t offset = 0;
  while (calls--) {
    if (kind == MIXED_BYTES)
      dnnl_gemm_u8s8s32('N', 'N', 'F', side, side, side, 1, b, side, 0, a, side, 0, 1, c, side, &offset);
    else
      dnnl_gemm_s8s8s32('N', 'N', 'F', side, side, side, 1, b, side, 0, a, side, 0, 1, c, side, &offset);
  }
}
