/* XLA reads the gradient and each moment twice. This reads every array once. */
#include "base/sizes.h"
#include "kernel/kernel.h"
#include "kernel/x86.h"

#if HAS_X86_KERNELS

enum { WEIGHT, MEAN, MEAN_SQUARE, GRADIENT, NUMBERS };
enum { TASK_VALUES = 1 << 17, FETCH_AHEAD = 512 };

static size_t count_tasks(const KernelCall *call) {
    return divide_up(dims_product(call->arrays[WEIGHT].shape.dims), TASK_VALUES);
}

AVX512 static void update_values(const KernelCall *call, size_t task, void *scratch) {
    (void)scratch;
    float *weights = call->arrays[WEIGHT].data;
    float *means = call->arrays[MEAN].data;
    float *squares = call->arrays[MEAN_SQUARE].data;
    const float *gradients = call->arrays[GRADIENT].data;
    const float *numbers = call->arrays[NUMBERS].data;
    if (numbers[ADAMW_APPLIES] == 0) {
        return;
    }
    size_t end = smaller((task + 1) * TASK_VALUES, dims_product(call->arrays[WEIGHT].shape.dims));
    for (size_t i = task * TASK_VALUES; i < end; i += LANES) {
        __mmask16 mask = (__mmask16)first_lanes(end - i);
        __builtin_prefetch(gradients + i + FETCH_AHEAD, 0, 2);
        __builtin_prefetch(means + i + FETCH_AHEAD, 0, 2);
        __builtin_prefetch(squares + i + FETCH_AHEAD, 0, 2);
        __m512 gradient = _mm512_maskz_loadu_ps(mask, gradients + i) * numbers[ADAMW_SHRINK];
        __m512 mean = _mm512_maskz_loadu_ps(mask, means + i);
        __m512 square = _mm512_maskz_loadu_ps(mask, squares + i);
        /* Most rows of an embedding belong to tokens that the data lacks. They stay as they are. */
        __m512i any = (__m512i)gradient | (__m512i)mean | (__m512i)square;
        if (numbers[ADAMW_DECAY] == 0 && !_mm512_test_epi32_mask(any, any)) {
            continue;
        }
        __builtin_prefetch(weights + i + FETCH_AHEAD, 0, 2);
        mean += numbers[ADAMW_MEAN_SHARE] * (gradient - mean);
        square += numbers[ADAMW_SQUARE_SHARE] * (gradient * gradient - square);
        __m512 spread = _mm512_sqrt_ps(square) * numbers[ADAMW_UNBIAS] + numbers[ADAMW_EPSILON];
        __m512 weight = _mm512_maskz_loadu_ps(mask, weights + i);
        weight -= mean * numbers[ADAMW_RATE] / spread + weight * numbers[ADAMW_DECAY];
        _mm512_mask_storeu_ps(weights + i, mask, weight);
        _mm512_mask_storeu_ps(means + i, mask, mean);
        _mm512_mask_storeu_ps(squares + i, mask, square);
    }
}

const Kernel ADAMW_KERNEL = {"adamw", count_tasks, update_values};

#endif
