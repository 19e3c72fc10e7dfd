/* XLA stores a token's values for each sum over them, and so passes over memory a dozen times for a
 * norm and its gradients. Here a token stays in the cache. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "kernel/kernel.h"
#include "kernel/x86.h"

#if HAS_X86_KERNELS

enum { INPUT, SCALE, OUTPUT, INPUT_GRADIENT, SCALE_GRADIENT };

typedef struct {
    size_t first, end, width;
    bool centres;
    float epsilon;
} Tokens;

typedef struct {
    float mean, factor;
} Moments;

static size_t count_tasks(const KernelCall *call) {
    return divide_up((size_t)call->arrays[INPUT].shape.dims.at[0], NORM_TASK_TOKENS);
}

static Tokens tokens_of(const KernelCall *call, size_t task) {
    const int64_t *dims = call->arrays[INPUT].shape.dims.at;
    Tokens tokens = {.first = task * NORM_TASK_TOKENS,
                     .end = smaller((task + 1) * NORM_TASK_TOKENS, (size_t)dims[0]),
                     .width = (size_t)dims[1]};
    char *next = NULL;
    tokens.centres = strtoul(call->settings, &next, 10);
    uint32_t bits = (uint32_t)strtoul(next, NULL, 10);
    memcpy(&tokens.epsilon, &bits, sizeof bits);
    return tokens;
}

AVX512_INLINE Moments moments_of(Tokens tokens, const float *x) {
    __m512 sum = _mm512_setzero_ps();
    for (size_t i = 0; tokens.centres && i < tokens.width; i += LANES) {
        sum += _mm512_maskz_loadu_ps((__mmask16)first_lanes(tokens.width - i), x + i);
    }
    float mean = _mm512_reduce_add_ps(sum) / (float)tokens.width;
    __m512 squares = _mm512_setzero_ps();
    for (size_t i = 0; i < tokens.width; i += LANES) {
        __mmask16 mask = (__mmask16)first_lanes(tokens.width - i);
        __m512 centred = _mm512_maskz_mov_ps(mask, _mm512_maskz_loadu_ps(mask, x + i) - mean);
        squares = _mm512_fmadd_ps(centred, centred, squares);
    }
    float variance = _mm512_reduce_add_ps(squares) / (float)tokens.width;
    return (Moments){mean, 1 / sqrtf(variance + tokens.epsilon)};
}

AVX512_INLINE __m512 normal_at(const float *x, __mmask16 mask, Moments moments) {
    return (_mm512_maskz_loadu_ps(mask, x) - moments.mean) * moments.factor;
}

AVX512 static void normalise(const KernelCall *call, size_t task, void *scratch) {
    (void)scratch;
    Tokens tokens = tokens_of(call, task);
    const float *scale = call->arrays[SCALE].data;
    for (size_t token = tokens.first; token < tokens.end; token++) {
        const float *x = (const float *)call->arrays[INPUT].data + token * tokens.width;
        float *y = (float *)call->arrays[OUTPUT].data + token * tokens.width;
        Moments moments = moments_of(tokens, x);
        for (size_t i = 0; i < tokens.width; i += LANES) {
            __mmask16 mask = (__mmask16)first_lanes(tokens.width - i);
            _mm512_mask_storeu_ps(y + i, mask,
                                  normal_at(x + i, mask, moments) *
                                      _mm512_maskz_loadu_ps(mask, scale + i));
        }
    }
}

/* Here OUTPUT is the gradient of the result. */
AVX512 static void normalise_backward(const KernelCall *call, size_t task, void *scratch) {
    (void)scratch;
    Tokens tokens = tokens_of(call, task);
    const float *scale = call->arrays[SCALE].data;
    float *of_scale = (float *)call->arrays[SCALE_GRADIENT].data + task * tokens.width;
    memset(of_scale, 0, tokens.width * sizeof *of_scale);
    for (size_t token = tokens.first; token < tokens.end; token++) {
        const float *x = (const float *)call->arrays[INPUT].data + token * tokens.width;
        const float *g = (const float *)call->arrays[OUTPUT].data + token * tokens.width;
        float *of_x = (float *)call->arrays[INPUT_GRADIENT].data + token * tokens.width;
        Moments moments = moments_of(tokens, x);
        __m512 sum = _mm512_setzero_ps();
        __m512 along = _mm512_setzero_ps();
        for (size_t i = 0; i < tokens.width; i += LANES) {
            __mmask16 mask = (__mmask16)first_lanes(tokens.width - i);
            __m512 slope = _mm512_maskz_loadu_ps(mask, g + i);
            __m512 weight = _mm512_maskz_loadu_ps(mask, scale + i);
            __m512 share = slope * normal_at(x + i, mask, moments);
            _mm512_mask_storeu_ps(of_scale + i, mask,
                                  _mm512_maskz_loadu_ps(mask, of_scale + i) + share);
            sum += slope * weight;
            along += share * weight;
        }
        float shift = tokens.centres ? _mm512_reduce_add_ps(sum) / (float)tokens.width : 0;
        float stretch = _mm512_reduce_add_ps(along) / (float)tokens.width;
        for (size_t i = 0; i < tokens.width; i += LANES) {
            __mmask16 mask = (__mmask16)first_lanes(tokens.width - i);
            __m512 slope =
                _mm512_maskz_loadu_ps(mask, g + i) * _mm512_maskz_loadu_ps(mask, scale + i);
            _mm512_mask_storeu_ps(of_x + i, mask,
                                  (slope - shift - normal_at(x + i, mask, moments) * stretch) *
                                      moments.factor);
        }
    }
}

const Kernel NORM_KERNEL = {"norm", count_tasks, normalise};
const Kernel NORM_GRADIENT_KERNEL = {"norm gradient", count_tasks, normalise_backward};

#endif
