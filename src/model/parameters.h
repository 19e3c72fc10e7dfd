/* A model's trainable tensors, under the names that Transformers stores them by. */
#ifndef PACKTRAIN_MODEL_PARAMETERS_H
#define PACKTRAIN_MODEL_PARAMETERS_H

#include "base/arena.h"
#include "base/bytes.h"
#include "base/error.h"
#include "model/nn/scope.h"

typedef struct {
    const char *name;
    Dims dims;
    ParameterKind kind;
    bool in_head;
    bool frozen;
    bool is_linear;     /* the weight of a linear layer, [outputs, inputs] */
    bool is_transposed; /* or, with this too, [inputs, outputs] */
    bool is_tied;       /* the head uses it, as well as the body */
    bool is_bf16;       /* it starts from values that bf16 holds exactly */
    bool is_factor;     /* of LoRA */
    bool is_adapted;    /* the two before it are its factors, A and B */
    bool in_adapter;    /* a factor, or a weight that an adapter holds whole */
    bool in_layer;
    /* Counts layers down from the top one, which has 1. What lies before a layer, such as the
     * embeddings, has one more than that layer, and what follows the top one has 0. */
    int64_t depth;
} Parameter;

/* The modules that hold numbered layers, such as "encoder.layer", in the order in which they run.
 * An unused entry is zero. */
typedef struct {
    struct {
        const char *module;
        int64_t layers;
    } at[2];
} LayerLists;

/* A zeroed Parameters is empty. */
typedef struct {
    Bytes items;
    Arena names;
    LowRank low_rank;
} Parameters;

void parameters_free(Parameters *parameters);

size_t parameters_count(const Parameters *parameters);
const Parameter *parameters_at(const Parameters *parameters, size_t index);
Parameter *parameters_edit(Parameters *parameters, size_t index);

/* Copies the name. */
bool parameters_add(Parameters *parameters, Parameter parameter);

/* `scope`, with its weights named by these parameters, in order. It borrows them. */
Scope parameters_bind(const Parameters *parameters, Scope scope);

/* A scope without weights, which adds each parameter that a layer asks it for. */
Scope parameters_collect(Parameters *parameters, Graph *graph);

/* Sets each one's `in_layer` and `depth`. They must be in the order of their first use. */
void parameters_find_depths(Parameters *parameters, LayerLists lists);
bool parameter_is_in_top_layers(const Parameter *parameter, int64_t count);

/* The number of values in all of them. */
size_t parameters_total_size(const Parameters *parameters);

/* The number of values that are not frozen, in the head or in the body. */
size_t parameters_trained_size(const Parameters *parameters, bool in_head);

/* Freezes the modules of a list such as "embeddings,layer.[0-5]". An item is "body", or a shell
 * pattern for whole parts of a dotted name. Fails if one matches nothing, or all is frozen. */
bool parameters_freeze(Parameters *parameters, const char *patterns, Error *error);

/* The values of a new parameter depend only on its name and the seed. */
void parameter_initialise(const Parameter *parameter, uint64_t seed, double deviation,
                          float *values);

/* The same from a normal distribution that is cut at `cutoff` deviations. */
void parameter_initialise_within(const Parameter *parameter, uint64_t seed, double deviation,
                                 double cutoff, float *values);

#endif
