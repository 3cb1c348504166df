/* lanec: compiles SIMD and matrix kernels from LLVM IR to x86-64 and AArch64 code.
 *
 * A function that can fail returns NULL on success, and otherwise an error that the caller frees. It then sets its
 * output to NULL. Strings are UTF-8. Each `_free` function accepts NULL. Any number of threads may use an object
 * through `const` pointers at once.
 */
#ifndef LANEC_H
#define LANEC_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct lanec_error lanec_error;
typedef struct lanec_module lanec_module;
typedef struct lanec_compiler lanec_compiler;
typedef struct lanec_code lanec_code;
typedef struct lanec_bytes lanec_bytes;

/* Such as "0.1.0". */
const char *lanec_version(void);

/* The message, with its place and source line if it has them. It lives as long as the error. */
const char *lanec_error_message(const lanec_error *error);
/* Counted from 1; 0 if the error has no place in the text. */
size_t lanec_error_line(const lanec_error *error);
size_t lanec_error_column(const lanec_error *error);
void lanec_error_free(lanec_error *error);

/* Reads and verifies `size` bytes of LLVM IR, as text or bitcode. */
lanec_error *lanec_module_parse(const char *text, size_t size, lanec_module **module);

enum {
  LANEC_GEMM_DOUBLE = 1,           /* T is double, not float */
  LANEC_GEMM_TRANSPOSE_A = 2,      /* A is stored as k x m */
  LANEC_GEMM_TRANSPOSE_B = 4,      /* B is stored as n x k */
  LANEC_GEMM_LEADING_PER_CALL = 8, /* the function also takes int64_t lda, ldb and ldc */
  LANEC_GEMM_STRICT = 16           /* no FMA, and sums in ascending order */
};

/* Makes a module with `void name(const T *a, const T *b, T *c)`, which computes C = alpha op(A) op(B) + beta C for
 * column-major matrices. C is m x n and must not overlap A or B. `leading` is lda, ldb and ldc, or NULL for no gaps. */
lanec_error *lanec_module_gemm(const char *name, size_t m, size_t n, size_t k, double alpha, double beta,
                               const size_t *leading, unsigned flags, lanec_module **module);
void lanec_module_free(lanec_module *module);

/* The settings are as llc's -mtriple, -mcpu and -mattr, and each may be NULL. They are checked when they are used. */
lanec_error *lanec_compiler_new(const char *triple, const char *cpu, const char *features, lanec_compiler **compiler);

typedef void (*lanec_function)(void);

/* These give lanec_jit what a module only declares. C's math functions, memcpy, memmove and memset need no entry.
 * A NULL address is an error. */
lanec_error *lanec_compiler_add_function(lanec_compiler *compiler, const char *name, lanec_function function);
lanec_error *lanec_compiler_add_global(lanec_compiler *compiler, const char *name, const void *address);
void lanec_compiler_free(lanec_compiler *compiler);

/* Compiles into this process. With a NULL compiler, the code is for this CPU. It doesn't refer to the module.
 * The module's constructors run before this returns, and its destructors in lanec_code_free. */
lanec_error *lanec_jit(const lanec_compiler *compiler, const lanec_module *module, lanec_code **code);
/* An export, valid until the code is freed, or NULL if there is none of that name and kind. Cast a function to its own
 * type before calling it. */
lanec_function lanec_code_function(const lanec_code *code, const char *name);
void *lanec_code_global(const lanec_code *code, const char *name);
void lanec_code_free(lanec_code *code);

/* Compile to a position-independent object, or to assembly. With a NULL compiler, the code is for the module's triple
 * or else this machine's, and for x86-64-v3 or a generic AArch64 core. */
lanec_error *lanec_object(const lanec_compiler *compiler, const lanec_module *module, lanec_bytes **object);
lanec_error *lanec_assembly(const lanec_compiler *compiler, const lanec_module *module, lanec_bytes **assembly);
/* C declarations of the exported functions, apart from any that C can't name or call. */
lanec_error *lanec_header(const lanec_compiler *compiler, const lanec_module *module, lanec_bytes **header);
/* How lanec_object compiles each function and what holds it back, as text for people. */
lanec_error *lanec_explain(const lanec_compiler *compiler, const lanec_module *module, lanec_bytes **explanation);
/* A zero byte follows the data, and the size doesn't count it. */
const char *lanec_bytes_data(const lanec_bytes *bytes);
size_t lanec_bytes_size(const lanec_bytes *bytes);
void lanec_bytes_free(lanec_bytes *bytes);

#ifdef __cplusplus
}
#endif

#endif
