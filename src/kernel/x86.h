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

/* To about one unit in the last place. The polynomial is Taylor's, for the rest after whole powers
 * of two. */
AVX512_INLINE __m512 vector_exp(__m512 x) {
    static const float TERMS[] = {1.F / 720, 1.F / 120, 1.F / 24, 1.F / 6, 0.5F, 1, 1};
    x = _mm512_max_ps(_mm512_set1_ps(-110), x);
    __m512 twos = _mm512_roundscale_ps(x * 1.44269504F, _MM_FROUND_TO_NEAREST_INT);
    x = _mm512_fnmadd_ps(twos, _mm512_set1_ps(0.693147182F), x);
    x = _mm512_fnmadd_ps(twos, _mm512_set1_ps(-1.90465430e-9F), x);
    __m512 sum = _mm512_set1_ps(1.F / 5040);
    UNROLLED for (size_t i = 0; i < sizeof TERMS / sizeof *TERMS; i++) {
        sum = _mm512_fmadd_ps(sum, x, _mm512_set1_ps(TERMS[i]));
    }
    return _mm512_scalef_ps(sum, twos);
}

#else
#define HAS_X86_KERNELS 0
#endif

#endif
