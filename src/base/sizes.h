/* Arithmetic on counts. */
#ifndef PACKTRAIN_BASE_SIZES_H
#define PACKTRAIN_BASE_SIZES_H

#include <stddef.h>

static inline size_t smaller(size_t a, size_t b) {
    return a < b ? a : b;
}

static inline size_t larger(size_t a, size_t b) {
    return a > b ? a : b;
}

static inline size_t divide_up(size_t value, size_t by) {
    return (value + by - 1) / by;
}

static inline size_t round_up(size_t value, size_t multiple) {
    return divide_up(value, multiple) * multiple;
}

#endif
