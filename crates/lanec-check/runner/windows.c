/* Memory, faults and time on Windows. */
#include "runner.h"
#include <fcntl.h>
#include <io.h>
#include <stdio.h>
#include <stdlib.h>
#include <windows.h>

/* The room between the runner's own frames and the calls. The part below is touched before each call. */
enum { GAP = 64 << 10, TOUCHED = 48 << 10 };

static volatile LONG seconds_left;

static LONG WINAPI on_exception(EXCEPTION_POINTERS *details) {
  EXCEPTION_RECORD *record = details->ExceptionRecord;
  char what[32];
  sprintf(what, "exception %lx", record->ExceptionCode);
  int is_access = record->ExceptionCode == EXCEPTION_ACCESS_VIOLATION;
  fail_at(what, is_access ? (char *)record->ExceptionInformation[1] : record->ExceptionAddress);
}

/* Wine doesn't count a thread's own time, so the limit allows for a busy machine. */
static DWORD WINAPI watch_time(void *unused) {
  for (;; Sleep(1000))
    if (seconds_left > 0 && InterlockedDecrement(&seconds_left) == 0) fail("the code is still running after a minute");
  return (DWORD)(size_t)unused;
}

/* Calls run on the thread's own stack, since Windows grows no other. */
char *start_system(void) {
  _setmode(0, _O_BINARY);
  _setmode(1, _O_BINARY);
  AddVectoredExceptionHandler(1, on_exception);
  CreateThread(NULL, 1 << 20, watch_time, NULL, STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
  volatile char *here = __builtin_frame_address(0);
  for (ptrdiff_t depth = 0; depth <= GAP + TOUCHED; depth += PAGE) (void)here[-depth];
  return (char *)((uint64_t)(here - GAP) & -PAGE);
}

char *between_guards(size_t span) {
  char *start = VirtualAlloc(NULL, span + 2 * GUARD, MEM_RESERVE, PAGE_NOACCESS);
  if (!start || (span && !VirtualAlloc(start + GUARD, span, MEM_COMMIT, PAGE_READWRITE))) abort();
  return start + GUARD;
}

void free_guarded(char *pages, size_t span) {
  (void)span;
  VirtualFree(pages - GUARD, 0, MEM_RELEASE);
}

void limit_time(int seconds) { seconds_left = 6 * seconds; }
