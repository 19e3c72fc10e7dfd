/* Turning gradients into new weights, as part of a graph. */
#ifndef PACKTRAIN_OPTIM_OPTIMIZER_H
#define PACKTRAIN_OPTIM_OPTIMIZER_H

#include "graph/graph.h"
#include "options/options.h"

/* The numbers that a program takes at run time, so that changing them compiles nothing.
 * They are prepared in double precision: 1 - 0.999 in f32 is off by one part in 100,000. */
typedef enum {
    SETTING_RATE,
    SETTING_DECAY, /* the share of a weight that this update takes away */
    SETTING_MAX_NORM,
    SETTING_EPSILON,
    SETTING_ONE_MINUS_BETA1,
    SETTING_ONE_MINUS_BETA2,
    SETTING_LOG_BETA1,
    SETTING_LOG_BETA2,
    SETTING_COUNT,
} Setting;

void optimizer_settings(const Options *options, double rate, float settings[SETTING_COUNT]);

enum { MAX_MOMENTS = 2 };

/* One parameter with what the optimizer remembers of it. All are f32. */
typedef struct {
    Tensor weight;
    Tensor moments[MAX_MOMENTS]; /* they start at zero */
    bool decays;
} Trained;

typedef struct {
    const char *name;
    size_t moment_count;
    Dims (*moment_dims)(Dims weight, size_t moment);
    /* Two stages, so that the weight depends only on the moments as they are stored. Otherwise
     * the compiler copies the old ones. `settings` and `step`, which starts at 1, are scalars. */
    void (*update_moments)(Trained *trained, Tensor gradient, const Tensor *settings);
    Tensor (*next_weight)(Trained trained, Tensor gradient, const Tensor *settings, Tensor step);
} Optimizer;

extern const Optimizer ADAMW;

const Optimizer *optimizer_named(const char *name); /* or NULL */

/* Clips the gradients by their joint norm, which it returns, and replaces each of `trained` and
 * `step_count`, an i32 scalar. If the norm is not finite they all keep their values. */
Tensor optimizer_apply(const Optimizer *optimizer, Trained *trained, const Tensor *gradients,
                       size_t count, const Tensor *settings, Tensor *step_count);

#endif
