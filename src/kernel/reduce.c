/* XLA reduces one value at a time, and first stores the squares that it is to sum. */
#include <math.h>

#include "base/sizes.h"
#include "base/strings.h"
#include "kernel/kernel.h"
#include "kernel/x86.h"

#if HAS_X86_KERNELS

typedef enum { SUM, MAX, SQUARES, WEIGHTED_SQUARES } Reduction;

/* A long sum is taken in stretches, which loses less to rounding. */
enum { TASK_VALUES = 1 << 17, TASK_COLUMNS = 384, STRETCH = 64, FETCH_AHEAD = 512 };

typedef struct {
    size_t outer, length, inner;
    size_t outer_per_task, column_tasks;
} Sizes;

static Sizes sizes_of(const KernelCall *call) {
    const int64_t *dims = call->arrays[0].shape.dims.at;
    Sizes sizes = {.outer = (size_t)dims[0], .length = (size_t)dims[1], .inner = (size_t)dims[2]};
    sizes.outer_per_task =
        divide_up(TASK_VALUES, sizes.length * smaller(sizes.inner, TASK_COLUMNS));
    sizes.column_tasks = divide_up(sizes.inner, TASK_COLUMNS);
    return sizes;
}

static size_t count_tasks(const KernelCall *call) {
    Sizes sizes = sizes_of(call);
    return divide_up(sizes.outer, sizes.outer_per_task) * sizes.column_tasks;
}

AVX512_INLINE __m512 neutral(Reduction reduction) {
    return _mm512_set1_ps(reduction == MAX ? -INFINITY : 0);
}

/* The maximum is NaN if either is. */
AVX512_INLINE __m512 combine(Reduction reduction, __m512 total, __m512 x) {
    if (reduction == MAX) {
        return _mm512_mask_max_ps(x, _mm512_cmpord_ps_mask(x, x), x, total);
    }
    return total + x;
}

AVX512_INLINE __m512 term(Reduction reduction, const float *values, __mmask16 mask, __m512 weight) {
    __m512 x = _mm512_mask_loadu_ps(neutral(reduction), mask, values);
    if (reduction >= SQUARES) {
        x *= x;
    }
    if (reduction == WEIGHTED_SQUARES) {
        x *= weight;
    }
    return x;
}

AVX512_INLINE float reduce_row(Reduction reduction, const float *values, const float *weights,
                               size_t length) {
    __m512 total = neutral(reduction);
    for (size_t start = 0; start < length; start += (size_t)STRETCH * LANES) {
        __m512 part = neutral(reduction);
        size_t end = smaller(length, start + (size_t)STRETCH * LANES);
        for (size_t i = start; i < end; i += LANES) {
            __mmask16 mask = (__mmask16)first_lanes(end - i);
            __m512 weight =
                reduction == WEIGHTED_SQUARES ? _mm512_maskz_loadu_ps(mask, weights + i) : part;
            __builtin_prefetch(values + i + FETCH_AHEAD, 0, 2);
            part = combine(reduction, part, term(reduction, values + i, mask, weight));
        }
        total = combine(reduction, total, part);
    }
    if (reduction != MAX) {
        return _mm512_reduce_add_ps(total);
    }
    return _mm512_cmpunord_ps_mask(total, total) ? NAN : _mm512_reduce_max_ps(total);
}

AVX512_INLINE void reduce_columns(Reduction reduction, const float *values, const float *weights,
                                  Sizes sizes, size_t width, float *results) {
    __m512 parts[TASK_COLUMNS / LANES];
    for (size_t row = 0; row < sizes.length; row++, values += sizes.inner) {
        __m512 weight = _mm512_set1_ps(reduction == WEIGHTED_SQUARES ? weights[row] : 1);
        for (size_t i = 0; i < width; i += LANES) {
            __mmask16 mask = (__mmask16)first_lanes(width - i);
            __builtin_prefetch(values + i + 4 * sizes.inner, 0, 2);
            __m512 x = term(reduction, values + i, mask, weight);
            x = parts[i / LANES] = row % STRETCH == 0 ? x : combine(reduction, parts[i / LANES], x);
            if (row % STRETCH == STRETCH - 1 || row == sizes.length - 1) {
                __m512 total =
                    _mm512_mask_loadu_ps(neutral(reduction), row < STRETCH ? 0 : mask, results + i);
                _mm512_mask_storeu_ps(results + i, mask, combine(reduction, total, x));
            }
        }
    }
}

AVX512_INLINE void reduce(Reduction reduction, const KernelCall *call, size_t task) {
    Sizes sizes = sizes_of(call);
    const float *weights = call->arrays[1].data;
    float *results = call->arrays[reduction == WEIGHTED_SQUARES ? 2 : 1].data;
    size_t first = task / sizes.column_tasks * sizes.outer_per_task;
    size_t column = task % sizes.column_tasks * TASK_COLUMNS;
    for (size_t i = first; i < smaller(sizes.outer, first + sizes.outer_per_task); i++) {
        const float *values = (const float *)call->arrays[0].data + i * sizes.length * sizes.inner;
        if (sizes.inner == 1) {
            results[i] = reduce_row(reduction, values, weights, sizes.length);
        } else {
            reduce_columns(reduction, values + column, weights, sizes,
                           smaller(TASK_COLUMNS, sizes.inner - column),
                           results + i * sizes.inner + column);
        }
    }
}

AVX512 static void reduce_part(const KernelCall *call, size_t task, void *scratch) {
    (void)scratch;
    if (string_equal(call->settings, "sum")) {
        reduce(SUM, call, task);
    } else if (string_equal(call->settings, "max")) {
        reduce(MAX, call, task);
    } else if (string_equal(call->settings, "squares")) {
        reduce(SQUARES, call, task);
    } else {
        reduce(WEIGHTED_SQUARES, call, task);
    }
}

const Kernel REDUCE_KERNEL = {"reduce", count_tasks, reduce_part};

#endif
