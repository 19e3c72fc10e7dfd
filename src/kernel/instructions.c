#include "kernel/instructions.h"

#include "base/strings.h"
#include "kernel/x86.h"

#if HAS_X86_KERNELS
#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool has_amx(void) {
    enum { BF16_AND_TILES = 1 << 22 | 1 << 24, REQUEST_PERMISSION = 0x1023, TILE_DATA = 18 };
    unsigned registers[4] = {0};
    __get_cpuid_count(7, 0, &registers[0], &registers[1], &registers[2], &registers[3]);
    /* Linux saves the tiles only for a process that has asked. */
    return (registers[3] & BF16_AND_TILES) == BF16_AND_TILES &&
           syscall(SYS_arch_prctl, REQUEST_PERMISSION, TILE_DATA) == 0;
}

static Instructions best_available(void) {
    if (!__builtin_cpu_supports("avx512bw") || !__builtin_cpu_supports("avx512vl")) {
        return INSTRUCTIONS_NONE;
    }
    if (!__builtin_cpu_supports("avx512bf16")) {
        return INSTRUCTIONS_AVX512;
    }
    return has_amx() ? INSTRUCTIONS_AMX : INSTRUCTIONS_AVX512_BF16;
}
#else
static Instructions best_available(void) {
    return INSTRUCTIONS_NONE;
}
#endif

bool instructions_choose(Instructions *chosen, Error *error) {
    static const char *const NAMES[INSTRUCTIONS_COUNT] = {"none", "avx512", "avx512_bf16", "amx"};
    const char *name = string_from_environment("PACKTRAIN_CPU_KERNELS");
    Instructions best = best_available();
    for (Instructions limit = 0; name && limit < INSTRUCTIONS_COUNT; limit++) {
        if (string_equal(name, NAMES[limit])) {
            *chosen = limit < best ? limit : best;
            return true;
        }
    }
    *chosen = best;
    return !name || FAIL_INPUT(error, "PACKTRAIN_CPU_KERNELS must be none, avx512, avx512_bf16 or "
                                      "amx, or be unset");
}

bool instructions_compute_in(Instructions instructions, DType dtype) {
    return (dtype == DTYPE_F32 && instructions >= INSTRUCTIONS_AVX512) ||
           (dtype == DTYPE_BF16 && instructions >= INSTRUCTIONS_AVX512_BF16);
}
