#include "device/scratch.h"

#include <dlfcn.h>
#include <link.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/strings.h"

enum { HUGE_PAGE = 2 << 20, LARGE_BLOCK = 32 << 20 };

/* Ordinary blocks of the C library's, so it does not matter who frees one in the end. Only the
 * latest is kept: if a run has begun before the last one let go, two would double the memory. */
static void *_Atomic latest;
static void *_Atomic spare;

size_t scratch_release(void) {
    void *kept = atomic_exchange(&spare, NULL);
    size_t size = malloc_usable_size(kept);
    free(kept);
    return size;
}

/* Only a hint, so failing is fine. */
static void ask_for_huge_pages(char *block, size_t size) {
    size_t skipped = -(uintptr_t)block % HUGE_PAGE;
    madvise(block + skipped, size - skipped, MADV_HUGEPAGE);
}

static int allocate_aligned(void **block, size_t alignment, size_t size) {
    if (size < LARGE_BLOCK || alignment > HUGE_PAGE) {
        return posix_memalign(block, alignment, size);
    }
    void *found = atomic_exchange(&spare, NULL);
    size_t room = malloc_usable_size(found);
    if (room < size || room - size > 2 * (size_t)HUGE_PAGE) {
        free(found);
        int failure = posix_memalign(&found, HUGE_PAGE, size);
        if (failure != 0) {
            return failure;
        }
        ask_for_huge_pages(found, size);
    }
    latest = *block = found;
    scratch_release(); /* the last run may have let go in the meantime */
    return 0;
}

/* Large products copy their operands into such blocks. */
static void *allocate(size_t size) {
    void *block = malloc(size);
    if (block && size >= LARGE_BLOCK) {
        ask_for_huge_pages(block, size);
    }
    return block;
}

static void give_back(void *block) {
    void *expected = block;
    bool keeps =
        block && block == latest && atomic_compare_exchange_strong(&latest, &expected, NULL);
    free(keeps ? atomic_exchange(&spare, block) : block);
}

/* The loader has made the addresses absolute, as glibc does on x86-64 and arm64. */
static uintptr_t dynamic_value(const struct link_map *library, int64_t tag) {
    const Elf64_Dyn *entry = library->l_ld;
    while (entry->d_tag != DT_NULL && entry->d_tag != tag) {
        entry++;
    }
    return entry->d_tag == tag ? entry->d_un.d_val : 0;
}

// NOLINTBEGIN(performance-no-int-to-ptr): ELF keeps addresses as numbers
/* Changes the entry through which the library calls a function of another. */
static void redirect(const struct link_map *library, const char *name, void (*function)(void)) {
    const Elf64_Rela *calls = (const Elf64_Rela *)dynamic_value(library, DT_JMPREL);
    const Elf64_Sym *symbols = (const Elf64_Sym *)dynamic_value(library, DT_SYMTAB);
    const char *names = (const char *)dynamic_value(library, DT_STRTAB);
    if ((uintptr_t)calls <= library->l_addr || !symbols || !names) {
        return;
    }
    for (size_t i = 0; i < dynamic_value(library, DT_PLTRELSZ) / sizeof *calls; i++) {
        uintptr_t entry = library->l_addr + calls[i].r_offset;
        void *page = (void *)(entry - entry % (uintptr_t)sysconf(_SC_PAGESIZE));
        if (string_equal(names + symbols[ELF64_R_SYM(calls[i].r_info)].st_name, name) &&
            mprotect(page, 1, PROT_READ | PROT_WRITE) == 0) {
            memcpy((void *)entry, &function, sizeof function);
        }
    }
}
// NOLINTEND(performance-no-int-to-ptr)

/* A library cannot replace a function of the C library for a plugin in the usual way, by name. */
void scratch_attach(void *library) {
    struct link_map *map = NULL;
    if (dlinfo(library, RTLD_DI_LINKMAP, &map) == 0) {
        redirect(map, "posix_memalign", (void (*)(void))allocate_aligned);
        redirect(map, "malloc", (void (*)(void))allocate);
        redirect(map, "free", (void (*)(void))give_back);
    }
}
