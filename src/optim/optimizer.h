/* Turning gradients into new weights, as part of a graph. */
#ifndef PACKTRAIN_OPTIM_OPTIMIZER_H
#define PACKTRAIN_OPTIM_OPTIMIZER_H

#include "graph/graph.h"

typedef enum { OPTIMIZER_ADAMW, OPTIMIZER_ADAFACTOR, OPTIMIZER_SGD, OPTIMIZER_COUNT } OptimizerKind;

enum { MAX_MOMENTS = 3 };

typedef struct {
    double value;
    bool is_given; /* by the user, so --optim_args must not contradict it */
} NumberFlag;

/* The flags of these names. Unset text is NULL, and an unset head_learning_rate is NAN. */
typedef struct {
    const char *optim, *optim_args;
    const char *head_optim, *head_optim_args;
    NumberFlag learning_rate, head_learning_rate;
    NumberFlag weight_decay;
    NumberFlag adam_beta1, adam_beta2, adam_epsilon;
    double max_grad_norm;
} OptimizerFlags;

/* What those flags come to, for the body or for the head. */
typedef struct {
    /* Programs depend on these. */
    OptimizerKind kind;
    size_t moment_count; /* of each parameter */
    bool scale_parameter;
    bool relative_step;
    bool warmup_init;
    bool nesterov;

    /* These reach them as settings. */
    double peak_rate; /* with relative_step, the limit of its rate */
    double weight_decay;
    double max_norm;
    double beta1; /* also SGD's momentum */
    double beta2;
    double epsilon;
    double least_scale; /* Adafactor's eps2 */
    double clip_threshold;
    double decay_rate;
    double dampening;
} Optimizer;

/* Unknown keys, bad values and contradictions are input errors. */
bool optimizer_init(Optimizer *optimizer, const OptimizerFlags *flags, Error *error);

/* The head's optimizer, which is the body's but for what the --head_* flags say. */
bool optimizer_init_head(Optimizer *head, const Optimizer *body, const OptimizerFlags *flags,
                         Error *error);

const char *optimizer_name(const Optimizer *optimizer); /* as in --optim */

/* The rate of update `number`, counting from 1 those that were applied, when the schedule gives
 * `scheduled`. scale_parameter multiplies it by each tensor's size. */
double optimizer_rate(const Optimizer *optimizer, double scheduled, size_t number);

/* The numbers that a program takes at run time, so that changing them compiles nothing.
 * They are prepared in double precision: 1 - 0.999 in f32 is off by one part in 100,000. */
typedef enum {
    SETTING_RATE,
    SETTING_WEIGHT_DECAY,
    SETTING_DECAY, /* their product: the share of a weight that AdamW takes away */
    SETTING_MAX_NORM,
    SETTING_EPSILON,
    SETTING_BETA1,
    SETTING_ONE_MINUS_BETA1,
    SETTING_ONE_MINUS_BETA2,
    SETTING_LOG_BETA1,
    SETTING_LOG_BETA2,
    SETTING_LEAST_SCALE,
    SETTING_CLIP_THRESHOLD,
    SETTING_DECAY_RATE,
    SETTING_ONE_MINUS_DAMPENING,
    SETTING_COUNT,
} Setting;

void optimizer_settings(const Optimizer *optimizer, double scheduled,
                        float settings[SETTING_COUNT]);

const char *optimizer_moment_name(const Optimizer *optimizer, size_t moment); /* in checkpoints */
Dims optimizer_moment_dims(const Optimizer *optimizer, Dims weight, size_t moment);

/* Whether it treats each value on its own, so that each device can update a part of a tensor. */
bool optimizer_can_split(const Optimizer *optimizer);

/* One parameter with what its optimizer remembers of it. All are f32. */
typedef struct {
    Tensor weight;
    Tensor moments[MAX_MOMENTS]; /* they start at zero */
    const Optimizer *optimizer;
    const Tensor *settings;
    bool decays;
    bool is_part; /* these and the gradient are this replica's part of the tensors */
} Trained;

/* Clips the gradients by their joint norm, which it returns, and replaces each of `trained` and
 * `step_count`, an i32 scalar. If the norm is not finite they all keep their values. */
Tensor optimizer_apply(Trained *trained, const Tensor *gradients, size_t count, Tensor *step_count);

#endif
