/* Uses every function of the header, rightly and wrongly. */
#include <assert.h>
#include <lanec.h>
#include <stdint.h>
#include <string.h>

static void refused(lanec_error *error, const char *words) {
  assert(error && strstr(lanec_error_message(error), words));
  lanec_error_free(error);
}

static lanec_error *parse(const char *text, lanec_module **module) {
  return lanec_module_parse(text, strlen(text), module);
}

static int twice(int x) { return 2 * x; }

static void errors(void) {
  lanec_module *module = (lanec_module *)&module;
  lanec_error *error = parse("\n  frob", &module);
  assert(!module && lanec_error_line(error) == 2 && lanec_error_column(error) == 3);
  refused(error, "  frob\n  ^~~~");
  refused(parse("\xff", &module), "UTF-8");
  refused(parse("", NULL), "NULL");
  refused(lanec_module_parse(NULL, 1, &module), "NULL");
  refused(lanec_module_gemm("g", 2, 2, 2, 1, 0, NULL, 1 << 20, &module), "flags");
  error = lanec_module_gemm("g", (size_t)1 << 40, (size_t)1 << 40, 1, 1, 0, NULL, 0, &module);
  assert(lanec_error_line(error) == 0);
  refused(error, "more than any memory");
  lanec_code *code;
  refused(lanec_jit(NULL, NULL, &code), "NULL");
  assert(!lanec_code_function(NULL, "f") && !lanec_bytes_size(NULL));
  lanec_error_free(NULL), lanec_module_free(NULL), lanec_compiler_free(NULL), lanec_code_free(NULL);
}

static void host_symbols(void) {
  static const int base = 20;
  lanec_module *module;
  lanec_compiler *compiler;
  lanec_code *code;
  assert(!parse("@base = external global i32\n@last = global i32 0\ndeclare i32 @twice(i32)\n"
                "@other = alias i32 (i32), ptr @f\n"
                "define i32 @f(i32 %x) {\n %b = load i32, ptr @base\n %s = add i32 %b, %x\n"
                " %r = call i32 @twice(i32 %s)\n store i32 %r, ptr @last\n ret i32 %r\n}",
                &module));
  refused(lanec_jit(NULL, module, &code), "@base");
  assert(!lanec_compiler_new(NULL, "native", NULL, &compiler));
  refused(lanec_compiler_add_function(compiler, "twice", NULL), "`twice` is NULL");
  refused(lanec_compiler_add_global(compiler, "base", NULL), "`base` is NULL");
  assert(!lanec_compiler_add_function(compiler, "twice", (lanec_function)twice));
  assert(!lanec_compiler_add_global(compiler, "base", &base));
  assert(!lanec_jit(compiler, module, &code));
  lanec_module_free(module), lanec_compiler_free(compiler);
  assert(((int (*)(int))lanec_code_function(code, "f"))(1) == 42);
  assert(*(int *)lanec_code_global(code, "last") == 42 && !lanec_code_function(code, "twice"));
  assert(!lanec_code_function(code, "last") && !lanec_code_global(code, "f"));
  assert(lanec_code_function(code, "other") == lanec_code_function(code, "f"));
  lanec_code_free(code);
}

static void gemm_and_files(void) {
  lanec_module *module;
  lanec_code *code;
  unsigned flags = LANEC_GEMM_DOUBLE | LANEC_GEMM_TRANSPOSE_A | LANEC_GEMM_LEADING_PER_CALL | LANEC_GEMM_STRICT;
  assert(!lanec_module_gemm("g", 2, 1, 2, 2, 1, NULL, flags, &module) && !lanec_jit(NULL, module, &code));
  double a[] = {1, 2, 99, 3, 4}, b[] = {1, 10}, c[] = {100, 200};
  typedef void (*strided)(double *, double *, double *, int64_t, int64_t, int64_t);
  ((strided)lanec_code_function(code, "g"))(a, b, c, 3, 2, 2);
  assert(c[0] == 142 && c[1] == 286);
  lanec_code_free(code), lanec_module_free(module);

  size_t leading[] = {4, 4, 4};
  lanec_compiler *compiler;
  lanec_bytes *bytes;
  assert(!lanec_module_gemm("g", 4, 4, 4, 1, 0, leading, LANEC_GEMM_TRANSPOSE_B, &module));
  assert(!lanec_object(NULL, module, &bytes) && lanec_bytes_size(bytes) > 64);
  assert(!memcmp(lanec_bytes_data(bytes), "\177ELF", 4));
  lanec_bytes_free(bytes);
  assert(!lanec_header(NULL, module, &bytes) && strstr(lanec_bytes_data(bytes), "void g(const void *"));
  lanec_bytes_free(bytes);
  assert(!lanec_explain(NULL, module, &bytes) && strstr(lanec_bytes_data(bytes), "bytes of code"));
  lanec_bytes_free(bytes);
  assert(!lanec_compiler_new("aarch64-unknown-linux-gnu", NULL, "", &compiler));
  assert(!lanec_assembly(compiler, module, &bytes) && strstr(lanec_bytes_data(bytes), "fmla"));
  assert(strlen(lanec_bytes_data(bytes)) == lanec_bytes_size(bytes));
  lanec_bytes_free(bytes), lanec_compiler_free(compiler), lanec_module_free(module);
}

int main(void) {
  assert(strchr(lanec_version(), '.'));
  errors();
  host_symbols();
  gemm_and_files();
}
