#include "base/random.h"

#include <math.h>

/* The finaliser of SplitMix64. */
static uint64_t mix(uint64_t x) {
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9U;
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebU;
    return x ^ (x >> 31);
}

uint64_t random_bits(uint64_t key, uint64_t counter) {
    const uint64_t golden = 0x9e3779b97f4a7c15U;
    return mix(mix(key + golden) + (counter + 1) * golden);
}

uint64_t random_named(uint64_t key, const char *name) {
    for (; *name; name++) {
        key = random_bits(key, (unsigned char)*name);
    }
    return key;
}

double random_uniform(uint64_t key, uint64_t counter) {
    return (double)(random_bits(key, counter) >> 11) * 0x1p-53;
}

void random_fill_normal(uint64_t key, float deviation, float *values, size_t count) {
    for (size_t i = 0; i < count; i += 2) { /* Box-Muller gives two values a draw */
        double radius = deviation * sqrt(-2 * log(1 - random_uniform(key, i)));
        double angle = 2 * M_PI * random_uniform(key, i + 1);
        values[i] = (float)(radius * cos(angle));
        if (i + 1 < count) {
            values[i + 1] = (float)(radius * sin(angle));
        }
    }
}

/* A Feistel network permutes the next power of four; repeating it until the result is in range
 * permutes the range itself. */
uint64_t random_permute(uint64_t key, uint64_t index, uint64_t count) {
    enum { ROUNDS = 8, SMALLEST_HALF = 3 }; /* narrower halves shuffle unevenly */
    unsigned half = SMALLEST_HALF;
    while (half < 32 && (count - 1) >> (2 * half)) {
        half++;
    }
    uint64_t mask = (UINT64_C(1) << half) - 1;
    do {
        uint64_t left = index >> half;
        uint64_t right = index & mask;
        for (uint64_t round = 0; round < ROUNDS; round++) {
            uint64_t mixed = left ^ (random_bits(key, right * ROUNDS + round) & mask);
            left = right;
            right = mixed;
        }
        index = left << half | right;
    } while (index >= count);
    return index;
}
