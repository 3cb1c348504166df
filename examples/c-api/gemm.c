/* Compiles a matrix multiplication for sizes that are known only at run time, and checks it against plain loops.
 *
 *   cargo build --release -p lanec-capi
 *   cc examples/c-api/gemm.c -Icrates/lanec-capi/include target/release/liblanec_capi.a -lm -o gemm
 *   ./gemm 23 9 14
 */
#include <lanec.h>
#include <stdio.h>
#include <stdlib.h>

typedef void (*gemm_function)(const float *a, const float *b, float *c);

static void check(lanec_error *error) {
  if (error) {
    fprintf(stderr, "%s\n", lanec_error_message(error));
    lanec_error_free(error);
    exit(1);
  }
}

static float *numbers(size_t count) {
  float *data = malloc(count * sizeof *data);
  if (!data) exit(1);
  for (size_t i = 0; i < count; i++) data[i] = (float)(i * 7 % 11) - 5;
  return data;
}

int main(int argc, char **argv) {
  size_t size[3] = {16, 16, 16};
  for (int i = 1; i < argc && i <= 3; i++) size[i - 1] = strtoul(argv[i], NULL, 10);
  size_t m = size[0], n = size[1], k = size[2];

  /* C = 2 A B + C */
  lanec_module *module;
  lanec_code *code;
  check(lanec_module_gemm("gemm", m, n, k, 2, 1, NULL, 0, &module));
  check(lanec_jit(NULL, module, &code));
  lanec_module_free(module);
  gemm_function gemm = (gemm_function)lanec_code_function(code, "gemm");

  float *a = numbers(m * k), *b = numbers(k * n), *c = numbers(m * n), *expected = numbers(m * n);
  gemm(a, b, c);
  lanec_code_free(code);

  size_t wrong = 0;
  for (size_t j = 0; j < n; j++) {
    for (size_t i = 0; i < m; i++) {
      for (size_t l = 0; l < k; l++) expected[i + j * m] += 2 * a[i + l * m] * b[l + j * k];
      wrong += c[i + j * m] != expected[i + j * m];
    }
  }
  printf("%zu of %zu elements match plain loops\n", m * n - wrong, m * n);
  free(a), free(b), free(c), free(expected);
  return wrong != 0;
}
