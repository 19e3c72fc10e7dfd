/* Hand-written CPU code for the operations that XLA's is slow at. A call falls into tasks that any
 * threads may run in any order. Its results do not depend on how it was divided.
 *
 * A library such as oneDNN has products too, but it would be one more dependency of every install,
 * and would bring threads that compete with XLA's. These run on XLA's own threads, round f32
 * weights as they read them, and let attention skip what packing hides. */
#ifndef PACKTRAIN_KERNEL_KERNEL_H
#define PACKTRAIN_KERNEL_KERNEL_H

#include "base/shape.h"
#include "kernel/instructions.h"

/* Only attention in long rows touches more than 2 MiB of the scratch memory. */
enum { MAX_KERNEL_ARRAYS = 16, KERNEL_SCRATCH_BYTES = 18 << 20 };
enum { MOST_ATTENDED_KEYS = 16384, MOST_QUERIES = 96 /* in a block of attention */ };

typedef struct {
    Shape shape;
    void *data; /* row-major */
} KernelArray;

typedef struct {
    Instructions instructions;
    char settings[64];                     /* as each kernel defines them */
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

/* Leaves its operand as it is, in place. See graph/storing.h. */
extern const Kernel KEEP_KERNEL;

/* a, b -> f32. Settings such as "bf16 ti,oi->to": the type that the operands are rounded to, and a
 * formula as for tensor_einsum. Sums are in f32. */
extern const Kernel PRODUCT_KERNEL;

/* [outer, length, inner] -> [outer, inner], in f32. The settings are "sum", "max", "squares", or
 * "weighted squares" with a second operand [length]. */
extern const Kernel REDUCE_KERNEL;

/* [tokens, width] and a scale [width], in f32. Settings: whether it subtracts the mean, and the
 * bits of epsilon. The second also takes the result's gradient, and gives those of both operands,
 * that of the scale for each task. */
extern const Kernel NORM_KERNEL, NORM_GRADIENT_KERNEL;
enum { NORM_TASK_TOKENS = 32 };

/* Softmax attention within segments, as model/nn/attention.h defines it, for scaled queries.
 * Settings: whether it is causal, the window, whether the bias counts, and dropout's threshold and
 * site. The first gives the mixed values. The second also takes their gradient, and gives those of
 * the first four operands: of keys and values for each head of the queries, and of the bias for
 * each row. All results are f32. */
extern const Kernel ATTENTION_KERNEL, ATTENTION_GRADIENT_KERNEL;
enum {
    ATTENTION_QUERY, /* [rows, length, heads, head size] in f32 or bf16, like the next two */
    ATTENTION_KEY,   /* this and the next may have fewer heads */
    ATTENTION_VALUE,
    ATTENTION_BIAS,           /* [heads, offsets] */
    ATTENTION_QUERY_SEGMENTS, /* [rows, length], like the rest */
    ATTENTION_DROPOUT_KEYS,
    ATTENTION_KEY_SEGMENTS,
    ATTENTION_KEY_POSITIONS,
    ATTENTION_OPERAND_COUNT,
};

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
