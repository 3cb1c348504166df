/* A linker for COFF objects, into this process. It shares nothing with lanec's own JIT. */
#include "runner.h"
#include <stdlib.h>
#include <string.h>
#include <windows.h>

/* Code and constants, then stubs, then writable data: all within a branch's reach. */
enum { CODE = 0, STUBS = 48 << 20, STUB_ROOM = 64 << 10, DATA = 56 << 20, END = 120 << 20 };

static struct object {
  char *file;
  IMAGE_FILE_HEADER *header;
  IMAGE_SECTION_HEADER *sections;
  IMAGE_SYMBOL *symbols;
} objects[MAX_OBJECTS];
static size_t object_count, code_end, stub_end, data_end;
static char *arena;

/* LLVM's code calls these, from GCC's library. */
void ___chkstk_ms(void), __truncdfhf2(void);

/* The result lasts until the next call. */
static const char *name_of(const struct object *object, const IMAGE_SYMBOL *symbol) {
  static char short_name[9];
  if (symbol->N.Name.Short) return memcpy(short_name, symbol->N.ShortName, 8);
  return (char *)(object->symbols + object->header->NumberOfSymbols) + symbol->N.Name.Long;
}

static char *defined_address(const struct object *object, const IMAGE_SYMBOL *symbol) {
  if (symbol->SectionNumber == IMAGE_SYM_ABSOLUTE) return (char *)(uint64_t)symbol->Value;
  return arena + object->sections[symbol->SectionNumber - 1].VirtualAddress + symbol->Value;
}

/* What a weak external stands for if nothing else has its name. */
static IMAGE_SYMBOL *fallback(const struct object *object, const IMAGE_SYMBOL *symbol) {
  return object->symbols + ((IMAGE_AUX_SYMBOL *)(symbol + 1))->Sym.TagIndex;
}

static char *find_of_class(const char *name, int class) {
  for (struct object *object = objects; object < objects + object_count; object++)
    for (size_t index = 0; index < object->header->NumberOfSymbols; index++) {
      IMAGE_SYMBOL *symbol = object->symbols + index;
      index += symbol->NumberOfAuxSymbols;
      if (symbol->StorageClass != class || strcmp(name_of(object, symbol), name)) continue;
      if (class == IMAGE_SYM_CLASS_WEAK_EXTERNAL) symbol = fallback(object, symbol);
      if (symbol->SectionNumber > 0) return defined_address(object, symbol);
    }
  return NULL;
}

char *find_symbol(const char *name) {
  char *strong = find_of_class(name, IMAGE_SYM_CLASS_EXTERNAL);
  return strong ? strong : find_of_class(name, IMAGE_SYM_CLASS_WEAK_EXTERNAL);
}

static char *from_host(const char *name) {
  static HMODULE library;
  if (!library) library = LoadLibraryA("ucrtbase.dll");
  /* LLVM's code has these probe the stack. They keep every register, so their stub only jumps: jmp [rip]. */
  int is_probe = !strcmp(name, "___chkstk_ms") || !strcmp(name, "__chkstk");
  void *function = strcmp(name, "__truncdfhf2") ? (void *)GetProcAddress(library, name) : (void *)__truncdfhf2;
  if (!function && !is_probe) return NULL;
  struct stub stub = is_probe ? (struct stub){{0x25ff9090, (uint64_t)___chkstk_ms}} : stub_calling(function);
  if (stub_end == STUBS + STUB_ROOM) fail("the objects need too many stubs");
  stub_end += sizeof stub;
  return memcpy(arena + stub_end - sizeof stub, &stub, sizeof stub);
}

static char *address_of(const struct object *object, IMAGE_SYMBOL *symbol) {
  if (symbol->SectionNumber != IMAGE_SYM_UNDEFINED) return defined_address(object, symbol);
  /* What has been found is remembered in the symbol's value. */
  if (!symbol->Value) {
    char *name = strdup(name_of(object, symbol)), *found = find_symbol(name);
    if (!found) found = from_host(name);
    if (!found && symbol->StorageClass != IMAGE_SYM_CLASS_WEAK_EXTERNAL) fail("nothing defines `%s`", name);
    free(name);
    if (!found) return defined_address(object, fallback(object, symbol));
    symbol->Value = found - arena;
  }
  return arena + symbol->Value;
}

static void relocate(char *place, unsigned type, char *target) {
  int64_t value = 0;
  memcpy(&value, place, type == IMAGE_REL_AMD64_ADDR64 ? 8 : 4);
  switch (type) {
  case IMAGE_REL_AMD64_ADDR64: value += (int64_t)target; break;
  case IMAGE_REL_AMD64_ADDR32NB: value += target - arena; break;
  case IMAGE_REL_AMD64_REL32 ... IMAGE_REL_AMD64_REL32_5:
    value += target - place - 4 - (type - IMAGE_REL_AMD64_REL32);
    break;
  default: fail("the runner knows no relocation of type %u", type);
  }
  memcpy(place, &value, type == IMAGE_REL_AMD64_ADDR64 ? 8 : 4);
}

static void commit(size_t from, size_t to, DWORD protection) {
  DWORD earlier;
  if (to == from) return;
  if (!VirtualAlloc(arena + from, to - from, MEM_COMMIT, protection)) abort();
  if (!VirtualProtect(arena + from, to - from, protection, &earlier)) abort();
}

static int is_loaded(const IMAGE_SECTION_HEADER *section) {
  return !(section->Characteristics & (IMAGE_SCN_LNK_REMOVE | IMAGE_SCN_MEM_DISCARDABLE));
}

/* A section gets no more alignment than it asks for. */
static void place_sections(struct object *object) {
  for (size_t number = 0; number < object->header->NumberOfSections; number++) {
    IMAGE_SECTION_HEADER *section = object->sections + number;
    if (!is_loaded(section)) continue;
    size_t *end = section->Characteristics & IMAGE_SCN_MEM_WRITE ? &data_end : &code_end;
    size_t align = 1 << ((section->Characteristics >> 20 & 15) - 1);
    section->VirtualAddress = ((*end + align - 1) & -align) | align;
    *end = section->VirtualAddress + section->SizeOfRawData;
    if (code_end > STUBS || data_end > END) fail("the objects are too large for the runner");
  }
}

static void fill_sections(const struct object *object) {
  for (size_t number = 0; number < object->header->NumberOfSections; number++) {
    IMAGE_SECTION_HEADER *section = object->sections + number;
    if (!is_loaded(section) || !section->PointerToRawData) continue;
    char *start = arena + section->VirtualAddress;
    memcpy(start, object->file + section->PointerToRawData, section->SizeOfRawData);
    IMAGE_RELOCATION *first = (IMAGE_RELOCATION *)(object->file + section->PointerToRelocations);
    int overflows = !!(section->Characteristics & IMAGE_SCN_LNK_NRELOC_OVFL);
    for (size_t index = overflows; index < (overflows ? first->RelocCount : section->NumberOfRelocations); index++) {
      char *target = address_of(object, object->symbols + first[index].SymbolTableIndex);
      relocate(start + first[index].VirtualAddress, first[index].Type, target);
    }
  }
}

void link_objects(char *const files[], size_t count) {
  while (object_count) free(objects[--object_count].file);
  if (!arena && !(arena = VirtualAlloc(NULL, END, MEM_RESERVE, PAGE_NOACCESS))) abort();
  if (code_end > CODE) VirtualFree(arena + CODE, code_end - CODE, MEM_DECOMMIT);
  if (data_end > DATA) VirtualFree(arena + DATA, data_end - DATA, MEM_DECOMMIT);
  code_end = CODE, stub_end = STUBS, data_end = DATA;
  for (; object_count < count; object_count++) {
    char *file = files[object_count];
    IMAGE_FILE_HEADER *header = (IMAGE_FILE_HEADER *)file;
    void *sections = header + 1, *symbols = file + header->PointerToSymbolTable;
    objects[object_count] = (struct object){file, header, sections, symbols};
    place_sections(objects + object_count);
  }
  commit(CODE, code_end, PAGE_READWRITE);
  commit(STUBS, STUBS + STUB_ROOM, PAGE_READWRITE);
  commit(DATA, data_end, PAGE_READWRITE);
  for (size_t index = 0; index < count; index++) fill_sections(objects + index);
  commit(CODE, code_end, PAGE_EXECUTE_READ);
  commit(STUBS, STUBS + STUB_ROOM, PAGE_EXECUTE_READ);
}
