/* Serves the requests of src/runner.rs. Numbers are 64 bits, and a string is its length and its bytes.
 *
 *   LINK count object...
 *   CALL name through_table stack_shift count (start align at_end bytes)...
 *
 * The reply is a message, which is empty on success. After a call that succeeds come the bytes of each buffer.
 * After a failure the program ends, since the code may have written anywhere. */
#include "runner.h"
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LINK, CALL };
enum { STACK_JUNK = 32 << 10, CALLER_FRAME = 512, JUNK = 0xa5 };
enum { MAX_BUFFERS = 512 };

/* The function's pointer is `data - start`. Only the `size` bytes at `data` are its to touch. */
static struct buffer {
  char *pages, *data;
  size_t span, start, size;
} buffers[MAX_BUFFERS];
static size_t buffer_count;

int has_avx512;
static char *stack_top;

static void write_string(const char *string, uint64_t size) {
  fwrite(&size, sizeof size, 1, stdout);
  fwrite(string, 1, size, stdout);
}

void fail(const char *format, ...) {
  char message[256];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  write_string(message, strlen(message));
  fflush(stdout);
  _Exit(0);
}

void fail_at(const char *what, const char *address) {
  for (size_t index = 0; index < buffer_count; index++) {
    struct buffer *buffer = buffers + index;
    if ((size_t)(address - buffer->pages + GUARD) < buffer->span + 2 * GUARD)
      fail("the code reached offset %td of argument %zu, outside the bytes %zu..%zu that the program touches",
           address - buffer->data + buffer->start, index, buffer->start, buffer->start + buffer->size);
  }
  fail("%s at %p", what, address);
}

static void read_bytes(void *to, size_t size) {
  if (fread(to, 1, size, stdin) != size) exit(0);
}

static uint64_t read_number(void) {
  uint64_t number;
  read_bytes(&number, sizeof number);
  return number;
}

static char *read_string(void) {
  size_t size = read_number();
  char *string = calloc(size + 1, 1);
  read_bytes(string, size);
  return string;
}

/* Puts the bytes as near to one of the guards as their alignment allows. The pages of the last call serve again. */
static uint64_t read_buffer(struct buffer *buffer) {
  size_t start = read_number(), align = read_number(), at_end = read_number(), size = read_number();
  size_t span = (start % align + size + PAGE - 1) / PAGE * PAGE;
  if (!buffer->pages || span != buffer->span) {
    if (buffer->pages) free_guarded(buffer->pages, buffer->span);
    buffer->pages = between_guards(span);
  }
  size_t gap = start % align + (at_end ? (span - size - start % align) & -align : 0);
  *buffer = (struct buffer){buffer->pages, buffer->pages + gap, span, start, size};
  memset(buffer->pages, JUNK, span);
  read_bytes(buffer->data, size);
  return (uint64_t)buffer->data - start;
}

static int is_junk(const char *from, const char *to) {
  return from == to || (*from == (char)JUNK && !memcmp(from, from + 1, to - from - 1));
}

static void call(void) {
  static uint64_t pointers[MAX_BUFFERS];
  static char *name;
  free(name);
  name = read_string();
  uint64_t through_table = read_number(), table[6] = {(uint64_t)pointers};
  char *stack = stack_top - CALLER_FRAME - read_number() % 8 * 16;
  if ((buffer_count = read_number()) > MAX_BUFFERS) abort();
  for (size_t index = 0; index < buffer_count; index++) pointers[index] = read_buffer(buffers + index);
  char *entry = find_symbol(name);
  if (!entry) fail("the object doesn't export `%s`", name);

  memset(stack_top - STACK_JUNK, JUNK, STACK_JUNK);
  limit_time(SECONDS);
  if (call_checked(entry, through_table ? table : pointers, stack))
    fail("the code changed a callee-saved register or the stack pointer");
  if (!is_junk(stack, stack_top)) fail("the code wrote to its caller's frame");
  for (struct buffer *buffer = buffers; buffer < buffers + buffer_count; buffer++)
    if (!is_junk(buffer->pages, buffer->data) || !is_junk(buffer->data + buffer->size, buffer->pages + buffer->span))
      fail("the code wrote outside the bytes %zu..%zu of argument %td that the program touches", buffer->start,
           buffer->start + buffer->size, buffer - buffers);
}

static void serve_link(void) {
  char *files[MAX_OBJECTS];
  size_t count = read_number();
  if (count > MAX_OBJECTS) abort();
  for (size_t index = 0; index < count; index++) files[index] = read_string();
  buffer_count = 0;
  link_objects(files, count);
}

int main(void) {
#ifdef __x86_64__
  has_avx512 = __builtin_cpu_supports("avx512bw");
#endif
  stack_top = start_system();
  for (;;) {
    read_number() == LINK ? serve_link() : call();
    limit_time(0);
    write_string("", 0);
    for (size_t index = 0; index < buffer_count; index++) write_string(buffers[index].data, buffers[index].size);
    fflush(stdout);
  }
}
