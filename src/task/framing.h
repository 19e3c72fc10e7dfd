/* Texts as a model's input: between the special tokens, and within the length limit. */
#ifndef PACKTRAIN_TASK_FRAMING_H
#define PACKTRAIN_TASK_FRAMING_H

#include "data/batch/examples.h"
#include "task/setup.h"

/* A zeroed Framed is empty. Framing again reuses its memory. */
typedef struct {
    Bytes tokens;        /* int32_t */
    size_t second_start; /* as in Example */
    bool cut;
} Framed;

/* `ids` are cut as the setup says. */
void framed_from_ids(Framed *framed, const int32_t *ids, size_t count, const TaskSetup *setup);

/* The same for tokens that may have their special ones already, and get none added. */
void framed_from_example(Framed *framed, Example tokens, const TaskSetup *setup);

/* The same for two runs of ids, of which the longer is cut first. */
bool framed_from_pair(Framed *framed, const Example texts[2], const TaskSetup *setup, Error *error);

/* Both are strings, and `pair` may be NULL. The longer of two is cut first. */
bool framed_from_text(Framed *framed, const json_t *text, const json_t *pair,
                      const TaskSetup *setup, Error *error);

/* Without targets. */
Example framed_example(const Framed *framed);

bool tokens_are_framed(Example tokens, TokenFrame frame);
Example tokens_unframed(Example tokens, TokenFrame frame); /* all of them, if they are not framed */

/* A model may have more rows than the tokenizer has tokens; those are "". */
const char *token_spelling(const json_t *spellings, int32_t id);

/* These append tokens as text for a person to read, which need not be the text they came from. */
void tokens_spell_next(const Task *task, const json_t *spellings, int32_t id, Bytes *text);
bool tokens_spell(const Task *task, Example tokens, Bytes *text, Error *error); /* unframed */

/* The device would silently use the last row for an id past the model's table. */
bool tokens_check(const int32_t *ids, size_t count, const Model *model, Error *error);

/* A new array, or NULL when memory runs out. */
json_t *tokens_as_json(const int32_t *ids, size_t count);

#endif
