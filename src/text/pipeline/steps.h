/* Reads a list of steps from a tokenizer.json, each by its row in a table of types. */
#ifndef PACKTRAIN_TEXT_STEPS_H
#define PACKTRAIN_TEXT_STEPS_H

#include "base/arena.h"
#include "text/common/tokenizer_json.h"
#include "text/pipeline/pattern.h"

enum { STEP_LIMIT = 16 }; /* in one list */

/* Owns what loaded steps point to. Starts zeroed. */
typedef struct {
    Arena arena;
    Bytes patterns; /* Pattern */
} StepMemory;

void step_memory_free(StepMemory *memory);

typedef struct {
    const char *type;
    /* Adds the step to `list`, whose type is that of the table's user. */
    bool (*read)(void *list, json_t *step, StepMemory *memory, Error *error);
} StepType;

typedef struct {
    const char *role;     /* for messages, such as "normalizer" */
    const char *list_key; /* under which a "Sequence" has its steps */
    const StepType *types;
    size_t count;
} StepTable;

/* `steps` is absent, null, one step or a "Sequence". A type that the table lacks is refused. */
bool steps_read(const StepTable *table, json_t *steps, void *list, StepMemory *memory,
                Error *error);

/* Yields false, for a step with a setting that is absent or of the wrong kind. */
bool step_refuse_settings(const json_t *step, Error *error);

/* These read one setting of a step, and refuse it in that way. */
bool step_read_text(const json_t *step, const char *key, Text *text, StepMemory *memory,
                    Error *error);
bool step_read_character(const json_t *step, const char *key, Text *text, StepMemory *memory,
                         Error *error);
bool step_read_pattern(const json_t *step, Pattern *pattern, StepMemory *memory, Error *error);

/* Compiles an expression that ends with a NUL. */
bool step_compile(Text expression, Pattern *pattern, StepMemory *memory, Error *error);

/* The settings that Metaspace has both as a pre-tokenizer and as a decoder. */
typedef enum { PREPEND_ALWAYS, PREPEND_FIRST, PREPEND_NEVER } Prepend;
bool step_read_metaspace(json_t *step, Text *mark, Prepend *prepend, StepMemory *memory,
                         Error *error);

#endif
