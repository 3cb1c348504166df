/* The runner links objects in memory and calls their functions between guard pages. It is a process of its own so
 * that it can run under qemu or Wine, and so that wrong code can't harm the tests. */
#include <stddef.h>
#include <stdint.h>

enum { PAGE = 4096, MAX_OBJECTS = 4, GUARD = 1 << 20, STACK = 256 << 20, SECONDS = 10 };

/* main.c: each replies with a message, and ends the program. */
_Noreturn void fail(const char *format, ...) __attribute__((format(gnu_printf, 1, 2)));
_Noreturn void fail_at(const char *what, const char *address);

/* posix.c or windows.c. `start_system` has faults end in `fail_at`, and gives the top of the stack for calls. */
char *start_system(void);
char *between_guards(size_t span);
void free_guarded(char *pages, size_t span);
void limit_time(int seconds);

/* elf.c, coff.c or dylib.c. Linking takes over `files`, and drops whatever was linked before. */
void link_objects(char *const files[], size_t count);
char *find_symbol(const char *name);

/* call.S or call_windows.S: calls `entry` on `stack` with six arguments and junk in all other registers. The result is
 * zero if the function kept the stack pointer and the callee-saved registers. */
uint64_t call_checked(void *entry, const uint64_t arguments[6], void *stack);
/* Calls the C function whose address is in r11 or x16, and then puts junk in every register that it may. */
void call_out(void);

/* Code that reaches `function` by way of `call_out`. */
struct stub {
  uint64_t words[4];
};

static inline struct stub stub_calling(void *function) {
#ifdef __x86_64__
  /* mov r11, [rip + 9]; jmp [rip + 11] */
  return (struct stub){{0xff000000091d8b4c, 0xcccccc0000000b25, (uint64_t)function, (uint64_t)call_out}};
#else
  /* ldr x16, .+16; ldr x17, .+20; br x17 */
  return (struct stub){{0x580000b158000090, 0x00000000d61f0220, (uint64_t)function, (uint64_t)call_out}};
#endif
}
