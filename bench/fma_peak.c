/* Prints, as JSON, the f32 FLOP/s of fused multiply-adds in registers, on all usable cores at once
 * and with the widest vectors. No program that also touches memory can do better. */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"

/* CHAINS independent sums hide the latency, and still fit the registers. */
#if defined(__AVX512F__)
enum { LANES = 16, CHAINS = 24 };
#elif defined(__AVX__)
enum { LANES = 8, CHAINS = 12 };
#elif defined(__aarch64__)
enum { LANES = 4, CHAINS = 24 };
#else
enum { LANES = 4, CHAINS = 12 };
#endif

enum { ROUNDS = 10000000, TRIALS = 8 };

typedef float Vector __attribute__((vector_size(LANES * sizeof(float))));

typedef struct {
    pthread_t thread;
    volatile float value; /* goes in and out, so that the compiler can drop nothing */
} Core;

static void *multiply_and_add(void *context) {
    Core *core = context;
    Vector factor = (Vector){0} + core->value;
    Vector sums[CHAINS];
    for (int i = 0; i < CHAINS; i++) {
        sums[i] = factor + (float)i;
    }
    for (int round = 0; round < ROUNDS; round++) {
#pragma GCC unroll 24
        for (int i = 0; i < CHAINS; i++) {
            sums[i] += sums[i] * factor;
        }
    }
    for (int i = 0; i < CHAINS; i++) {
        for (int lane = 0; lane < LANES; lane++) {
            core->value += sums[i][lane];
        }
    }
    return NULL;
}

/* 0 if a thread cannot start. */
static double time_trial(Core *cores, int count) {
    double start = clock_seconds();
    int started = 0;
    for (; started < count; started++) {
        Core *core = &cores[started];
        core->value = 1e-7F;
        if (pthread_create(&core->thread, NULL, multiply_and_add, core) != 0) {
            break;
        }
    }
    for (int i = 0; i < started; i++) {
        pthread_join(cores[i].thread, NULL);
    }
    return started == count ? 2.0 * LANES * CHAINS * ROUNDS * count / (clock_seconds() - start) : 0;
}

int main(void) {
    static Core cores[CPU_SETSIZE];
    cpu_set_t usable;
    int count = sched_getaffinity(0, sizeof usable, &usable) == 0 ? CPU_COUNT(&usable) : 0;
    double best = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        double flops = time_trial(cores, count);
        best = flops > best ? flops : best;
    }
    if (best == 0) {
        fputs("cannot run a thread on each core\n", stderr);
        return EXIT_FAILURE;
    }
    printf("{\"flops\": %.0f, \"cores\": %d, \"vector_bits\": %d}\n", best, count, 32 * LANES);
    return EXIT_SUCCESS;
}
