// The program around the compiled modules. Its argument names the function of theirs that it calls.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <unistd.h>

extern "C" {
void say(long long number) { printf("%lld ", number), fflush(stdout); }
void throw_int(int thrown) { throw thrown; }
void throw_double(double thrown) { throw thrown; }
void fill(void *bytes, long long count) { memset(bytes, 0x55, count); }
void escape(void *) {}
long long host_variable = 77;

int catch_int(void (*function)(int), int argument) {
  try {
    function(argument);
  } catch (int thrown) {
    return thrown;
  }
  return -1;
}

// The three systems' names for the parts of a stack protector.
void __stack_chk_fail() { say(-99), _exit(0); }
void __security_check_cookie() { __stack_chk_fail(); }
long long __security_cookie = 0x1122334455667700;
#if defined _WIN32 || (defined MACHO && defined __x86_64__)
long long __stack_chk_guard = 0x1122334455667700;
#endif
int _fltused;
}

#ifdef __x86_64__
#include "steps.h"
#endif

#ifdef MACHO
#include "../../runner/macho.h"
#include <dlfcn.h>

extern "C" void __register_frame(void *);
static struct library library;

static void *import(const char *name, int is_weak) {
  void *address = dlsym(RTLD_DEFAULT, name);
  if (!address && !is_weak) printf("nothing defines %s", name), exit(1);
  return address;
}

int main(int, char **arguments) {
  static char file[1 << 20];
  if (!fread(file, 1, sizeof file, fopen("guest.dylib", "rb"))) return 1;
  library = load_library(file, import);
  size_t size;
  __register_frame(library_section(&library, "__eh_frame", &size));
  uint32_t *constructors = (uint32_t *)library_section(&library, "__init_offsets", &size);
  for (size_t index = 0; index < size / 4; index++) ((void (*)())(library.base + constructors[index]))();
  ((void (*)(const char *))library_symbol(&library, "run"))(arguments[1]);
  void (**destructors)() = (void (**)())library_section(&library, "__mod_term_func", &size);
  for (size_t index = size / 8; index > 0; index--) destructors[index - 1]();
}
#else
extern "C" void run(const char *);

int main(int, char **arguments) { run(arguments[1]); }
#endif
