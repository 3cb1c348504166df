/* A linker for relocatable ELF objects, into this process. It shares nothing with lanec's own JIT. */
#define _GNU_SOURCE
#include "runner.h"
#include <dlfcn.h>
#include <elf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* Code and constants, then stubs and offset table entries, then writable data: all within a branch's reach. */
enum { CODE = 0, STUBS = 48 << 20, DATA = 56 << 20, END = 120 << 20, STUB_BYTES = 32 };

static struct object {
  char *file;
  Elf64_Shdr *sections, *table;
  size_t section_count;
} objects[MAX_OBJECTS];
static size_t object_count, stub_end;
static char *arena;

static Elf64_Sym *symbols(const struct object *object) { return (Elf64_Sym *)(object->file + object->table->sh_offset); }

static const char *name_of(const struct object *object, const Elf64_Sym *symbol) {
  return object->file + object->sections[object->table->sh_link].sh_offset + symbol->st_name;
}

static char *defined_address(const struct object *object, const Elf64_Sym *symbol) {
  uint64_t base = symbol->st_shndx < object->section_count ? object->sections[symbol->st_shndx].sh_addr : 0;
  return (char *)(base + symbol->st_value);
}

char *find_symbol(const char *name) {
  for (struct object *object = objects; object < objects + object_count; object++)
    for (size_t index = object->table->sh_info; index < object->table->sh_size / sizeof(Elf64_Sym); index++) {
      Elf64_Sym *symbol = symbols(object) + index;
      if (symbol->st_shndx != SHN_UNDEF && !strcmp(name_of(object, symbol), name))
        return defined_address(object, symbol);
    }
  return NULL;
}

static char *append_stub(const void *bytes, size_t size) {
  if (stub_end == DATA) fail("the objects need too many stubs");
  stub_end += STUB_BYTES;
  return memcpy(arena + stub_end - STUB_BYTES, bytes, size);
}

static char *stub_for(void *function) {
  struct stub stub = stub_calling(function);
  return append_stub(&stub, sizeof stub);
}

static char *address_of(const struct object *object, Elf64_Sym *symbol) {
  if (symbol->st_shndx != SHN_UNDEF) return defined_address(object, symbol);
  if (!symbol->st_value) {
    const char *name = name_of(object, symbol);
    char *found = find_symbol(name), *host = found ? NULL : dlsym(RTLD_DEFAULT, name);
    if (!found && !host && ELF64_ST_BIND(symbol->st_info) != STB_WEAK) fail("nothing defines `%s`", name);
    symbol->st_value = (uint64_t)(host ? stub_for(host) : found);
  }
  return (char *)symbol->st_value;
}

/* The entry is made on first use, and remembered in a field that nothing else here reads. */
static int64_t table_entry(Elf64_Sym *symbol, char *address) {
  if (symbol->st_size < (uint64_t)arena) symbol->st_size = (uint64_t)append_stub(&address, sizeof address);
  return symbol->st_size;
}

static void add_word(char *place, uint32_t bits) {
  uint32_t word;
  memcpy(&word, place, 4);
  word |= bits;
  memcpy(place, &word, 4);
}

static void relocate(char *place, unsigned type, Elf64_Sym *symbol, char *address, int64_t addend) {
  int64_t target = (int64_t)address + addend, here = (int64_t)place;
  unsigned shift = 0;
  switch (type) {
  case R_X86_64_PC64:
  case R_AARCH64_PREL64: target -= here; /* fall through */
  case R_X86_64_64:
  case R_AARCH64_ABS64: memcpy(place, &target, 8); break;
  case R_X86_64_GOTPCREL:
  case R_X86_64_GOTPCRELX:
  case R_X86_64_REX_GOTPCRELX: target = table_entry(symbol, address) + addend; /* fall through */
  case R_X86_64_PC32:
  case R_X86_64_PLT32:
  case R_AARCH64_PREL32: add_word(place, target - here); break;
  case R_AARCH64_CALL26:
  case R_AARCH64_JUMP26: add_word(place, (target - here) >> 2 & 0x3ffffff); break;
  case R_AARCH64_ADR_GOT_PAGE: target = table_entry(symbol, address); /* fall through */
  case R_AARCH64_ADR_PREL_PG_HI21: {
    uint64_t pages = (target >> 12) - (here >> 12);
    add_word(place, (pages & 3) << 29 | (pages >> 2 & 0x7ffff) << 5);
    break;
  }
  case R_AARCH64_LD64_GOT_LO12_NC: add_word(place, (table_entry(symbol, address) & 0xfff) >> 3 << 10); break;
  case R_AARCH64_LDST128_ABS_LO12_NC: shift++; /* fall through */
  case R_AARCH64_LDST64_ABS_LO12_NC: shift++;  /* fall through */
  case R_AARCH64_LDST32_ABS_LO12_NC: shift++;  /* fall through */
  case R_AARCH64_LDST16_ABS_LO12_NC: shift++;  /* fall through */
  case R_AARCH64_LDST8_ABS_LO12_NC:
  case R_AARCH64_ADD_ABS_LO12_NC:
    if (target % (1 << shift)) fail("a relocation's target lacks the alignment of %d", 1 << shift);
    add_word(place, (target & 0xfff) >> shift << 10);
    break;
  default: fail("the runner knows no relocation of type %u", type);
  }
}

/* A section gets no more alignment than it asks for. */
static void place_sections(struct object *object, size_t *code_end, size_t *data_end) {
  for (Elf64_Shdr *section = object->sections; section < object->sections + object->section_count; section++) {
    if (section->sh_type == SHT_SYMTAB) object->table = section;
    if (!(section->sh_flags & SHF_ALLOC)) continue;
    size_t *end = section->sh_flags & SHF_WRITE ? data_end : code_end;
    size_t align = section->sh_addralign ? section->sh_addralign : 1;
    section->sh_addr = (((uint64_t)arena + *end + align - 1) & -align) | align;
    *end = section->sh_addr - (uint64_t)arena + section->sh_size;
    if (*code_end > STUBS || *data_end > END) fail("the objects are too large for the runner");
    if (section->sh_type != SHT_NOBITS)
      memcpy((char *)section->sh_addr, object->file + section->sh_offset, section->sh_size);
  }
  if (!object->table) fail("an object has no symbols");
}

static void relocate_sections(const struct object *object) {
  for (Elf64_Shdr *section = object->sections; section < object->sections + object->section_count; section++) {
    if (section->sh_type != SHT_RELA || !object->sections[section->sh_info].sh_addr) continue;
    Elf64_Rela *first = (Elf64_Rela *)(object->file + section->sh_offset);
    for (Elf64_Rela *entry = first; entry < first + section->sh_size / sizeof *entry; entry++) {
      Elf64_Sym *symbol = symbols(object) + ELF64_R_SYM(entry->r_info);
      char *place = (char *)object->sections[section->sh_info].sh_addr + entry->r_offset;
      relocate(place, ELF64_R_TYPE(entry->r_info), symbol, address_of(object, symbol), entry->r_addend);
    }
  }
}

void link_objects(char *const files[], size_t count) {
  while (object_count) free(objects[--object_count].file);
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (arena ? MAP_FIXED : 0);
  arena = mmap(arena, END, PROT_READ | PROT_WRITE, flags, -1, 0);
  if (arena == MAP_FAILED) abort();
  size_t code_end = CODE, data_end = DATA;
  stub_end = STUBS;
  for (; object_count < count; object_count++) {
    Elf64_Ehdr *header = (Elf64_Ehdr *)files[object_count];
    Elf64_Shdr *sections = (Elf64_Shdr *)(files[object_count] + header->e_shoff);
    objects[object_count] = (struct object){files[object_count], sections, NULL, header->e_shnum};
    place_sections(objects + object_count, &code_end, &data_end);
  }
  for (size_t index = 0; index < count; index++) relocate_sections(objects + index);
  __builtin___clear_cache(arena, arena + code_end);
  __builtin___clear_cache(arena + STUBS, arena + stub_end);
  mprotect(arena, code_end, PROT_READ | PROT_EXEC);
  mprotect(arena + STUBS, stub_end - STUBS, PROT_READ | PROT_EXEC);
}
