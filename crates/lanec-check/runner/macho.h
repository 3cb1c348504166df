/* Loads a Mach-O library into a Linux process, as dyld would. It must have been linked with `-fixup_chains`. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { SEGMENT = 0x19, SYMBOL_TABLE = 2, CHAINED_FIXUPS = 0x80000034 };

struct command {
  uint32_t kind, size;
};
struct segment {
  struct command head;
  char name[16];
  uint64_t address, size, offset, stored;
  uint32_t most_protection, protection, section_count, flags;
};
struct section {
  char name[16], segment[16];
  uint64_t address, size;
  uint32_t unused[8];
};
struct name_entry {
  uint32_t name;
  uint8_t type, section;
  uint16_t details;
  uint64_t address;
};
struct chain_starts {
  uint32_t size;
  uint16_t page_size, format;
  uint64_t segment_offset;
  uint32_t unused;
  uint16_t page_count, first_in_page[1];
};

struct library {
  const char *file;
  char *base;
  size_t size;
};

/* The command of this kind that follows `after`, or the first. */
static const void *next_command(const char *file, uint32_t kind, const void *after) {
  const char *at = after ? (const char *)after + ((const struct command *)after)->size : file + 32;
  for (; at < file + 32 + ((const uint32_t *)file)[5]; at += ((const struct command *)at)->size)
    if (((const struct command *)at)->kind == kind) return at;
  return NULL;
}

#define EACH_SEGMENT(each, file) \
  for (const struct segment *each = NULL; (each = (const struct segment *)next_command(file, SEGMENT, each));)

static inline char *library_section(const struct library *library, const char *name, size_t *size) {
  EACH_SEGMENT(segment, library->file) {
    const struct section *first = (const struct section *)(segment + 1);
    for (const struct section *section = first; section < first + segment->section_count; section++)
      if (!strncmp(section->name, name, 16)) return *size = section->size, library->base + section->address;
  }
  return *size = 0, (char *)NULL;
}

/* `name` lacks the underscore that C's names get. */
static char *library_symbol(const struct library *library, const char *name) {
  const uint32_t *table = (const uint32_t *)next_command(library->file, SYMBOL_TABLE, NULL);
  const struct name_entry *first = (const struct name_entry *)(library->file + table[2]);
  for (const struct name_entry *entry = first; entry < first + table[3]; entry++) {
    const char *own = library->file + table[4] + entry->name;
    if (entry->section && entry->type & 0x11 && *own == '_' && !strcmp(own + 1, name))
      return library->base + entry->address;
  }
  return NULL;
}

typedef void *importer(const char *name, int is_weak);

/* Each pointer in a chain holds its own meaning and the distance to the next. */
static void follow_chain(const struct library *library, const uint32_t *header, char *place, importer *import) {
  for (uint64_t word, next = 1; next; place += 4 * next) {
    memcpy(&word, place, 8);
    next = word >> 51 & 0xfff;
    uint64_t value = (uint64_t)library->base + (word & 0xfffffffff);
    if (word >> 63) {
      /* An import is one word, or one with an addend. */
      if (header[5] > 2) abort();
      const uint32_t *entry = header + header[2] / 4 + (word & 0xffffff) * header[5];
      const char *name = (const char *)header + header[3] + (*entry >> 9) + 1;
      char *own = library_symbol(library, name);
      value = (uint64_t)(own ? own : import(name, *entry >> 8 & 1));
      value += (word >> 24 & 0xff) + (header[5] == 2 ? (int32_t)entry[1] : 0);
    }
    memcpy(place, &value, 8);
  }
}

static struct library load_library(const char *file, importer *import) {
  struct library library = {file, NULL, 0};
  EACH_SEGMENT(segment, file) library.size = segment->address + segment->size;
  library.base = (char *)mmap(NULL, library.size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (library.base == MAP_FAILED) abort();
  EACH_SEGMENT(segment, file) memcpy(library.base + segment->address, file + segment->offset, segment->stored);
  const uint32_t *header = (const uint32_t *)(file + ((const uint32_t *)next_command(file, CHAINED_FIXUPS, NULL))[2]);
  const uint32_t *segments = header + header[1] / 4;
  for (uint32_t index = 1; index <= segments[0]; index++) {
    const struct chain_starts *starts = (const struct chain_starts *)((const char *)segments + segments[index]);
    const uint16_t *firsts = starts->first_in_page;
    for (size_t page = 0; segments[index] && page < starts->page_count; page++) {
      char *start = library.base + starts->segment_offset + page * starts->page_size;
      if (firsts[page] != 0xffff) follow_chain(&library, header, start + firsts[page], import);
    }
  }
  __builtin___clear_cache(library.base, library.base + library.size);
  EACH_SEGMENT(segment, file) mprotect(library.base + segment->address, segment->size, segment->protection);
  return library;
}
