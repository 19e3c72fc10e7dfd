/* Examples as tokens, stored end to end. A zeroed Examples is empty. */
#ifndef PACKTRAIN_DATA_BATCH_EXAMPLES_H
#define PACKTRAIN_DATA_BATCH_EXAMPLES_H

#include <stdint.h>

#include "base/bytes.h"

enum { NO_LABEL = -1 };

/* A token at which the model's head runs. */
typedef struct {
    int32_t position; /* in its example */
    int32_t label;
    float weight; /* in the mean loss; 0 for a target that is only predicted */
} Target;

/* A view; valid until the next examples_add. */
typedef struct {
    size_t id; /* its index in its dataset, from which its random numbers follow */
    const int32_t *tokens;
    size_t length;
    size_t second_start; /* where token type 1 begins; 0 if it never does */
    Target *targets;
    size_t target_count; /* with one stream, at most `length` */
    const float *values; /* [target_count, value_width]: what one label cannot express */
    size_t first_target; /* how many the earlier examples have */
} Example;

typedef struct {
    size_t value_width; /* set it before adding, like the next */
    /* The tokens are an encoder's, and the targets a decoder's: each is given the label of the one
     * before it, and their positions mean nothing. */
    bool two_streams;
    Bytes tokens;
    Bytes targets;
    Bytes values;
    Bytes entries;
    size_t longest;
    size_t most_targets;
} Examples;

bool examples_add(Examples *examples, Example example, Error *error);

/* Keeps the memory. */
void examples_clear(Examples *examples);
void examples_free(Examples *examples);

size_t examples_count(const Examples *examples);
size_t examples_token_count(const Examples *examples); /* of both streams */
size_t examples_target_count(const Examples *examples);
double examples_weight(const Examples *examples); /* of all targets */
Example examples_at(const Examples *examples, size_t index);

#endif
