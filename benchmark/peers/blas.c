/* OpenBLAS's C += A B on dense column-major matrices. A product with a vector takes the routine that is made for it. */
#include <cblas.h>

#define PRODUCT(T, gemm, gemv)                                                                      \
  void T##_product(int m, int n, int k, const T *a, const T *b, T *c) {                             \
    if (n == 1) gemv(CblasColMajor, CblasNoTrans, m, k, 1, a, m, b, 1, 1, c, 1);                    \
    else if (m == 1) gemv(CblasColMajor, CblasTrans, k, n, 1, b, k, a, 1, 1, c, 1);                 \
    else gemm(CblasColMajor, CblasNoTrans, CblasNoTrans, m, n, k, 1, a, m, b, k, 1, c, m);          \
  }

PRODUCT(float, cblas_sgemm, cblas_sgemv)
PRODUCT(double, cblas_dgemm, cblas_dgemv)
