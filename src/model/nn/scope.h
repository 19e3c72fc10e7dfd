/* A place in a model's tree of modules, and the parameters there. */
#ifndef PACKTRAIN_MODEL_NN_SCOPE_H
#define PACKTRAIN_MODEL_NN_SCOPE_H

#include "graph/graph.h"

typedef enum {
    PARAMETER_MATRIX, /* starts normal; the only kind that weight decay applies to */
    PARAMETER_TABLE,  /* starts normal */
    PARAMETER_BIAS,   /* starts at zero */
    PARAMETER_SCALE,  /* starts at one */
} ParameterKind;

/* Layers name their parameters where they use them. A first pass through the model collects the
 * names, so there is no separate list to keep in step with the formulas. */
typedef struct Scope {
    Graph *graph;
    DType compute; /* of activations and products; norms and softmax are always f32 */
    bool training; /* with dropout */
    bool recomputes;
    Tensor update_key;     /* in training, a u32 scalar for dropout that belongs to no token */
    const Tensor *weights; /* f32, one for each parameter */
    /* Gives a parameter by its full name. model/parameters.h sets these two. */
    Tensor (*look_up)(const struct Scope *scope, const char *name, ParameterKind kind, Dims dims);
    void *parameters;
    bool in_head;
    bool transposes; /* linear layers store [in, out], as Transformers' Conv1D does */
    char path[160];  /* such as "bert.encoder.layer.0." */
} Scope;

/* The scope of a module within this one. */
Scope scope_enter(Scope scope, const char *format, ...) PRINTF_LIKE(2);

Tensor scope_parameter(Scope scope, const char *name, ParameterKind kind, Dims dims);

#endif
