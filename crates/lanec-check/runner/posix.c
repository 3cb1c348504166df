/* Memory, faults and time on Linux. */
#define _GNU_SOURCE
#include "runner.h"
#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>

static void on_signal(int signal, siginfo_t *details, void *context) {
  (void)context;
  if (signal == SIGVTALRM) fail("the code is still running after %d seconds", SECONDS);
  fail_at(strsignal(signal), details->si_addr);
}

char *start_system(void) {
  if (!dlopen("libm.so.6", RTLD_NOW | RTLD_GLOBAL) || !dlopen("libgcc_s.so.1", RTLD_NOW | RTLD_GLOBAL)) abort();
  sigaltstack(&(stack_t){.ss_sp = between_guards(GUARD), .ss_size = GUARD}, NULL);
  static const int signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGVTALRM};
  struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK};
  for (size_t index = 0; index < sizeof signals / sizeof *signals; index++) sigaction(signals[index], &action, NULL);
  return between_guards(STACK) + STACK;
}

char *between_guards(size_t span) {
  char *start = mmap(NULL, span + 2 * GUARD, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED || (span && mprotect(start + GUARD, span, PROT_READ | PROT_WRITE))) abort();
  return start + GUARD;
}

void free_guarded(char *pages, size_t span) { munmap(pages - GUARD, span + 2 * GUARD); }

void limit_time(int seconds) { setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value = {seconds, 0}}, NULL); }
