/* The runner links objects in memory and calls their functions between guard pages. It is a process of its own so
 * that it can run under qemu, and so that wrong code can't harm the tests. */
#include <stddef.h>
#include <stdint.h>

enum { PAGE = 4096, MAX_OBJECTS = 4 };

/* main.c: ends the current request with this message. */
_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* link.c */
void link_objects(char *const files[], size_t count);
char *find_symbol(const char *name);

/* call.S: calls `entry` on `stack` with six arguments and junk in all other registers. The result is zero if the
 * function kept the stack pointer and the callee-saved registers. */
uint64_t call_checked(void *entry, const uint64_t arguments[6], void *stack);
/* call.S: calls the C function whose address is in r11 or x16, and then puts junk in every register that it may. */
void call_out(void);
