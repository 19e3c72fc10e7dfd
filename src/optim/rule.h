/* Private to src/optim: the formulas that make one optimizer. */
#ifndef PACKTRAIN_OPTIM_RULE_H
#define PACKTRAIN_OPTIM_RULE_H

#include "optim/optimizer.h"

/* What all parameters share in an update. The tensors are f32 scalars. */
typedef struct {
    const Optimizer *optimizer;
    const Tensor *settings;
    Tensor number; /* from 1 */
    Tensor shrink; /* clips a gradient; kept apart so that no clipped copy needs to be stored */
} Step;

typedef struct {
    const char *moment_names[MAX_MOMENTS];
    Dims (*moment_dims)(Dims weight, size_t moment); /* NULL if all are like the weight */
    /* Two stages, so that the weight depends only on the moments as they are stored. Otherwise
     * the compiler copies the old ones. */
    void (*update_moments)(Trained *trained, Tensor unclipped, Step step);
    Tensor (*next_weight)(Trained trained, Tensor unclipped, Step step);
    /* Both stages as a CPU kernel, which changes nothing unless `applies`. May be NULL. */
    void (*update_by_kernel)(Trained *trained, Tensor unclipped, Step step, Tensor applies);
} Rule;

extern const Rule ADAMW_RULE, ADAFACTOR_RULE, SGD_RULE;

/* Adafactor's relative_step: the most that the rate can be, and its rise with warmup_init. */
#define RELATIVE_RATE_LIMIT 1e-2
#define RELATIVE_RATE_RISE 1e-6

/* How many moments Adafactor has without beta1. */
enum { ADAFACTOR_FACTORS = 2 };

#endif
