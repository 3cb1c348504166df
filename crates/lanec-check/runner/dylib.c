/* Takes the one library that `ld64.lld` has made of a request's Mach-O objects. */
#define _GNU_SOURCE
#include "macho.h"
#include "runner.h"
#include <dlfcn.h>

enum { MAX_STUBS = 1024 };

static struct library library;
static struct stub *stubs;
static size_t stub_count;

static void *import(const char *name, int is_weak) {
  if (!strncmp(name, "__exp10", 7)) name += 2;
  void *function = dlsym(RTLD_DEFAULT, !strcmp(name, "__bzero") ? "bzero" : name);
  if (!function && !is_weak) fail("nothing defines `%s`", name);
  if (stub_count == MAX_STUBS) fail("the library needs too many stubs");
  stubs[stub_count] = stub_calling(function);
  return function ? stubs + stub_count++ : NULL;
}

char *find_symbol(const char *name) { return library_symbol(&library, name); }

void link_objects(char *const files[], size_t count) {
  if (count != 1) abort();
  if (library.file) munmap(library.base, library.size), free((char *)library.file);
  if (!stubs) stubs = (struct stub *)between_guards(MAX_STUBS * sizeof *stubs);
  mprotect(stubs, MAX_STUBS * sizeof *stubs, PROT_READ | PROT_WRITE);
  stub_count = 0;
  library = load_library(files[0], import);
  __builtin___clear_cache((char *)stubs, (char *)(stubs + stub_count));
  mprotect(stubs, MAX_STUBS * sizeof *stubs, PROT_READ | PROT_EXEC);
}
