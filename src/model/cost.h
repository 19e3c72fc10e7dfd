/* Estimates of what training a model takes, for planning before anything is compiled. */
#ifndef PACKTRAIN_MODEL_COST_H
#define PACKTRAIN_MODEL_COST_H

#include "model/config.h"
#include "model/parameters.h"

/* One micro-step on one device. */
typedef struct {
    size_t rows, length;
    size_t target_length; /* of the decoder's part of a row, or 0 */
    size_t targets;       /* at which the head runs */
    DType compute;
    bool recomputes;
    bool is_for_cpu;
    bool has_kernels; /* for the compute type. A family whose attention they lack clears it */
    double examples_per_row; /* on average; 0 counts as 1 */
} MicroStep;

typedef struct {
    double flops;            /* of the products, forward and backward */
    double activation_bytes; /* kept for the gradients */
    bool has_loops;          /* which a compiler's own figures count as one pass */
    bool attends_by_kernel;  /* so that time depends on the examples' lengths, not on the rows' */
    double weight_flops;     /* of one forward pass through the layers' weights */
} Cost;

/* Layers of self-attention, cross-attention if there is a source, and a feed-forward network. */
typedef struct {
    int64_t layers;
    size_t length, source_length; /* of a row */
    bool gated;                   /* the feed-forward network has three matrices, not two */
    bool causal;
    int64_t window; /* of self-attention, or 0 */
} StackSize;

Cost cost_of_stack(const ModelConfig *config, MicroStep step, StackSize stack);
Cost cost_add(Cost a, Cost b);

/* A family's cost is for training every weight. This is it for these parameters. */
Cost cost_with_frozen(Cost body, const Parameters *parameters, MicroStep step);

#endif
