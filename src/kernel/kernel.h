/* Hand-written CPU code for the operations that XLA's is slow at. A call falls into tasks that any
 * threads may run in any order. Its results do not depend on how it was divided. */
#ifndef PACKTRAIN_KERNEL_KERNEL_H
#define PACKTRAIN_KERNEL_KERNEL_H

#include "base/shape.h"
#include "kernel/instructions.h"

enum { MAX_KERNEL_ARRAYS = 8, KERNEL_SCRATCH_BYTES = 2 << 20 };

typedef struct {
    Shape shape;
    void *data; /* row-major */
} KernelArray;

typedef struct {
    Instructions instructions;
    char settings[32];                     /* as each kernel defines them */
    KernelArray arrays[MAX_KERNEL_ARRAYS]; /* the operands, then the results */
    size_t threads;
} KernelCall;

typedef struct {
    const char *name;
    size_t (*count_tasks)(const KernelCall *call);
    /* `scratch` is the thread's own, and aligned to a page. */
    void (*run_task)(const KernelCall *call, size_t task, void *scratch);
} Kernel;

/* NULL if this build has none of that name, which need not end in a NUL. */
const Kernel *kernel_named(const char *name, size_t size);

/* a, b -> f32. Settings such as "bf16 ti,oi->to": the type that the operands are rounded to, and a
 * formula as for tensor_einsum. Sums are in f32. */
extern const Kernel PRODUCT_KERNEL;

/* [outer, length, inner] -> [outer, inner], in f32. The settings are "sum", "max", "squares", or
 * "weighted squares" with a second operand [length]. */
extern const Kernel REDUCE_KERNEL;

/* Weight, mean, mean square, gradient and these numbers, in f32. Changes the first three in place.
 */
extern const Kernel ADAMW_KERNEL;
enum {
    ADAMW_APPLIES, /* 0 or 1 */
    ADAMW_SHRINK,
    ADAMW_MEAN_SHARE,
    ADAMW_SQUARE_SHARE,
    ADAMW_RATE,
    ADAMW_UNBIAS,
    ADAMW_EPSILON,
    ADAMW_DECAY,
    ADAMW_NUMBER_COUNT,
};

#endif
