/* A split's examples as tokens, stored end to end. A zeroed Examples is empty. */
#ifndef PACKTRAIN_DATA_EXAMPLES_H
#define PACKTRAIN_DATA_EXAMPLES_H

#include <stdint.h>

#include "base/bytes.h"

enum { NO_LABEL = -1 };

/* A token at which the model's head runs. */
typedef struct {
    int32_t position; /* in its example */
    int32_t label;    /* NO_LABEL: predicted, but left out of the loss */
} Target;

/* A view; valid until the next examples_add. */
typedef struct {
    const int32_t *tokens;
    size_t length; /* at least 1 */
    Target *targets;
    size_t target_count; /* at most `length` */
    size_t first_target; /* how many the earlier examples have */
} Example;

typedef struct {
    Bytes tokens;
    Bytes targets;
    Bytes ends;
    size_t longest;
    size_t most_targets;
} Examples;

bool examples_add(Examples *examples, Example example, Error *error);
void examples_free(Examples *examples);

size_t examples_count(const Examples *examples);
size_t examples_token_count(const Examples *examples);
size_t examples_target_count(const Examples *examples);
Example examples_at(const Examples *examples, size_t index);

/* Some of the examples, such as those of one update. */
typedef struct {
    const Examples *examples;
    const size_t *indexes;
    size_t count;
} Selection;

/* The targets that have a label. */
size_t selection_label_count(Selection selection);
size_t selection_token_count(Selection selection);

#endif
