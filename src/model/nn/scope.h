/* A place in a model's tree of modules, and the parameters there. */
#ifndef PACKTRAIN_MODEL_NN_SCOPE_H
#define PACKTRAIN_MODEL_NN_SCOPE_H

#include "graph/graph.h"

typedef enum {
    PARAMETER_MATRIX, /* starts normal; the only kind that weight decay applies to */
    PARAMETER_TABLE,  /* starts normal */
    PARAMETER_BIAS,   /* starts at zero */
    PARAMETER_SCALE,  /* starts at one */
    PARAMETER_BUFFER, /* never trains, and is zero unless it is stored */
} ParameterKind;

/* LoRA: a linear layer that has the two factors adds scale B A dropout(x) to its result. */
#define LORA_A "lora_A.weight"
#define LORA_B "lora_B.weight"

typedef struct {
    int64_t rank; /* 0 without an adapter */
    double scale, dropout;
} LowRank;

/* Layers name their parameters where they use them. A first pass through the model collects the
 * names, so there is no separate list to keep in step with the formulas. */
typedef struct Scope {
    Graph *graph;
    DType compute; /* of activations and products; norms and softmax are always f32 */
    bool training; /* with dropout */
    bool recomputes;
    Tensor update_key; /* in training, a u32 scalar for dropout that belongs to no token */
    Tensor keys; /* [..., 1], of the tokens that linear layers get here; for dropout of their own */
    /* One for each parameter, in f32 or bf16. A matrix may be only this device's part. */
    const Tensor *weights;
    /* Gives one of them by its full name, or NULL. model/parameters.h sets these three. */
    Tensor (*look_up)(const struct Scope *scope, const char *name, ParameterKind kind, Dims dims);
    void *parameters;
    LowRank low_rank;
    bool in_linear;
    bool in_head;
    bool transposes; /* linear layers store [in, out], as Transformers' Conv1D does */
    char path[160];  /* such as "bert.encoder.layer.0." */
} Scope;

/* The scope of a module within this one. */
Scope scope_enter(Scope scope, const char *format, ...) PRINTF_LIKE(2);

/* Whole, and in f32. */
Tensor scope_parameter(Scope scope, const char *name, ParameterKind kind, Dims dims);

/* The weight of a linear layer, in the compute type. If that takes a larger copy, the body's copy
 * lives only from the layer's `input` to its product. */
Tensor scope_linear_weight(Scope scope, Dims dims, Tensor input);

/* A factor of LoRA, or NULL if this module has none. */
Tensor scope_factor(Scope scope, const char *name);

#endif
