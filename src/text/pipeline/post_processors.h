/* The steps after the model. They put special tokens around a text or a pair of texts, and take
 * spaces out of offsets. */
#ifndef PACKTRAIN_TEXT_POST_PROCESSORS_H
#define PACKTRAIN_TEXT_POST_PROCESSORS_H

#include "text/common/tokens.h"
#include "text/pipeline/steps.h"

typedef struct {
    TokenFrame single;
    PairFrame pair;
    size_t trim_count; /* the steps that trim offsets */
    bool keeps_prefix_space[STEP_LIMIT];
} PostProcessors;

/* From the "post_processor" of a tokenizer.json. Ids must be below `size`. */
bool post_processors_load(PostProcessors *processors, json_t *steps, bool gives_types, int32_t size,
                          StepMemory *memory, Error *error);

/* The offsets of a token that stands for `span` of `text`. */
TextSpan post_processors_trim(const PostProcessors *processors, Text text, TextSpan span,
                              Text token, bool is_first);

#endif
