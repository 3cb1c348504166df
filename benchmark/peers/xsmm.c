/* libxsmm's kernels for C += A B. */
#include <libxsmm.h>

void choose_avx2(void) { libxsmm_set_target_arch("hsw"); }

libxsmm_gemmfunction generate(int element_bytes, int m, int n, int k, int ldc) {
  libxsmm_datatype type = element_bytes == 4 ? LIBXSMM_DATATYPE_F32 : LIBXSMM_DATATYPE_F64;
  libxsmm_gemm_shape shape = libxsmm_create_gemm_shape(m, n, k, m, k, ldc, type, type, type, type);
  return libxsmm_dispatch_gemm(shape, LIBXSMM_GEMM_FLAG_NONE, LIBXSMM_GEMM_PREFETCH_NONE);
}

void repeat(libxsmm_gemmfunction kernel, void *a, void *b, void *c, unsigned long calls) {
  libxsmm_gemm_param param = {.a.primary = a, .b.primary = b, .c.primary = c};
  while (calls--) kernel(&param);
}
