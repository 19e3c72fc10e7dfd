/* XLA's CPU backend allocates a step's working memory anew for every step, and the kernel then
 * hands it over in 4 KiB faults, which take a sixth of the time. This replacement of the C
 * library's function asks for huge pages instead. Only a program can replace it for a plugin, so
 * this is not in the library. */
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20, LARGE_BLOCK = 32 << 20 };

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's names are reserved
__attribute__((visibility("default"))) int posix_memalign(void **block, size_t alignment,
                                                          size_t size) {
    if (alignment < sizeof(void *) || (alignment & (alignment - 1)) != 0) {
        return EINVAL;
    }
    if (size >= LARGE_BLOCK && alignment < HUGE_PAGE) {
        alignment = HUGE_PAGE;
    }
    size_t rounded = (size + alignment - 1) & ~(alignment - 1);
    void *memory = rounded >= size ? aligned_alloc(alignment, rounded) : NULL;
    if (!memory) {
        return ENOMEM;
    }
    if (size >= LARGE_BLOCK) {
        madvise(memory, rounded, MADV_HUGEPAGE); /* only a hint, so failing is fine */
    }
    *block = memory;
    return 0;
}
