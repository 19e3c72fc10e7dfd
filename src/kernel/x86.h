/* Private to src/kernel. Only functions with these attributes use newer instructions, so one build
 * runs on every processor. */
#ifndef PACKTRAIN_KERNEL_X86_H
#define PACKTRAIN_KERNEL_X86_H

#if defined(__x86_64__) && (__GNUC__ >= 11 || __clang_major__ >= 12)
#define HAS_X86_KERNELS 1

#include <immintrin.h>
#include <stddef.h>

/* A compiler uses the bf16 and tile instructions only where they are written out. */
#define AVX512                                                                                     \
    __attribute__((target("avx512f,avx512bw,avx512vl,avx512bf16,amx-tile,amx-bf16,prfchw")))
#define AVX512_INLINE AVX512 __attribute__((always_inline)) static inline
#define UNROLLED _Pragma("GCC unroll 16")

enum { LANES = 16 };

/* A mask of the first `count` lanes, of at most 32. */
static inline unsigned first_lanes(size_t count) {
    return count >= 32 ? ~0U : (1U << count) - 1;
}

#else
#define HAS_X86_KERNELS 0
#endif

#endif
