/* A model's trainable tensors, under the names that Transformers stores them by. */
#ifndef PACKTRAIN_MODEL_PARAMETERS_H
#define PACKTRAIN_MODEL_PARAMETERS_H

#include "base/arena.h"
#include "base/bytes.h"
#include "base/error.h"
#include "base/shape.h"

typedef enum {
    PARAMETER_MATRIX, /* starts normal; the only kind that weight decay applies to */
    PARAMETER_TABLE,  /* starts normal */
    PARAMETER_BIAS,   /* starts at zero */
    PARAMETER_SCALE,  /* starts at one */
} ParameterKind;

typedef struct {
    const char *name;
    Dims dims;
    ParameterKind kind;
    bool in_head;
    bool frozen;
} Parameter;

/* A zeroed Parameters is empty. */
typedef struct {
    Bytes items;
    Arena names;
} Parameters;

/* Copies the name. */
bool parameters_add(Parameters *parameters, Parameter parameter);
void parameters_free(Parameters *parameters);

size_t parameters_count(const Parameters *parameters);
const Parameter *parameters_at(const Parameters *parameters, size_t index);

/* parameters_count for an unknown name. */
size_t parameters_find(const Parameters *parameters, const char *name);

/* The number of values in all of them, and in the largest. */
size_t parameters_total_size(const Parameters *parameters);
size_t parameters_largest_size(const Parameters *parameters);

/* The number of values that are not frozen, in the head or in the body. */
size_t parameters_trained_size(const Parameters *parameters, bool in_head);

/* Freezes those in the modules of a list such as "embeddings,layer.[0-5]". An item is a shell
 * pattern for whole parts of a dotted name, or "body". Each must match, and something must be left.
 */
bool parameters_freeze(Parameters *parameters, const char *patterns, Error *error);

/* The values of a new parameter depend only on its name and the seed. */
void parameter_initialise(const Parameter *parameter, uint64_t seed, double deviation,
                          float *values);

#endif
