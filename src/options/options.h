/* Every setting of a run, as a plain struct with a field for each row of table.def.
 * Fill it with options_set or options_parse, call options_check, then read the fields.
 * Running out of memory aside, every failure is an input error. */
#ifndef PACKTRAIN_OPTIONS_OPTIONS_H
#define PACKTRAIN_OPTIONS_OPTIONS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/bytes.h"
#include "base/error.h"
#include "base/event.h"

/* The field for each type of the table. */
#define OPTION_FIELD_BOOL bool
#define OPTION_FIELD_INTEGER int64_t     /* -1 when unset */
#define OPTION_FIELD_SIZE int64_t        /* likewise */
#define OPTION_FIELD_REAL double         /* NAN when unset */
#define OPTION_FIELD_DURATION double     /* likewise */
#define OPTION_FIELD_TEXT const char *   /* NULL when unset; only a delimiter can be empty */
#define OPTION_FIELD_PATH const char *   /* a leading ~ expanded; newlines join data files */
#define OPTION_FIELD_CHOICE const char * /* the canonical spelling, in lower case */
#define OPTION_FIELD_LIST const char *   /* items joined by commas */
#define OPTION_FIELD_OBJECT const char * /* the text of a valid JSON object */

enum {
#define OPTION(type, name, ...) OPTION_ROW_##name,
#include "options/table.def"
#undef OPTION
    OPTION_COUNT
};

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the fields follow the table's order
typedef struct Options {
#define OPTION(type, name, ...) OPTION_FIELD_##type name;
#include "options/table.def"
#undef OPTION

    /* Not a flag: the script of Transformers that the command names as its task, or NULL. */
    const char *script;
    /* Nor this: the .json file that flags were read from, or NULL. */
    const char *flags_file;

    /* Private. */
    bool given[OPTION_COUNT];
    Arena strings;
} Options;

/* All defaults; NULL when memory runs out. Strings last until options_free, which takes NULL. */
Options *options_new(void);
void options_free(Options *options);

/* `name` is a whole name or an old spelling, without the leading dashes. `value` is spelled as on
 * a command line; NULL restores the default. A failure changes nothing. */
bool options_set(Options *options, const char *name, const char *value, Error *error);

/* Reads flags as Transformers' HfArgumentParser does. `argv` starts at the first flag, after the
 * program and the command; --help is the caller's. The first argument may be a .json file of
 * flags, which the rest override. */
bool options_parse(Options *options, int argc, const char *const *argv, Error *error);

/* Sets flags from the text of a JSON object, as from such a file. */
bool options_set_json(Options *options, const char *text, Error *error);

/* The same from the object. */
bool options_set_members(Options *options, json_t *object, Error *error);

/* Whether the user set the option, even if to its default. */
bool options_given(const Options *options, const char *name);

/* The part of options_check that judges each flag alone. */
bool options_check_support(const Options *options, const char *task, Error *error);

/* Refuses unsupported flags and contradictions, then tells the listener about flags that have no
 * effect. It also completes the fields that follow from others:
 * - device, from --use_cpu and --tpu;
 * - optim, from --adafactor, and do_regression, from --num_labels;
 * - eval_steps, from --logging_steps;
 * - load_best_model_at_end, from --early_stopping_patience, and save_every, from --save_strategy;
 * - resume_from_checkpoint, which is unset for false;
 * - do_eval, from --eval_strategy, unless no --do_* flag is on: that case is left to the caller;
 * - task_name, as its row says: it may become `task`, which must then outlive the options;
 * - model_type, which is unset when a model or a configuration is named.
 * Each action must have its file, though an evaluation can take a part of --train_file.
 * Whether a model is needed is the caller's to check. */
bool options_check(Options *options, const char *task, Listener listener, Error *error);

/* What changes when a flag does. By default, flags of the data, the batches and the optimizer
 * change the training and those of generation the scores. Paths change nothing, as files can move.
 */
typedef enum { ROLE_OF_GROUP, ROLE_NONE, ROLE_TRAINING, ROLE_SCORING } OptionRole;

/* A new JSON object with the flags of that role that are not at their defaults. */
json_t *options_record(const Options *options, OptionRole role);

/* Whether there is such a flag, with that role. */
bool options_has_role(const char *name, OptionRole role);

/* A new JSON object with the flags of the data, but for paths, that are not at their defaults. */
json_t *options_record_data(const Options *options);

/* A new JSON object with the flags that the user set, but for secrets. */
json_t *options_record_given(const Options *options);

/* The value of an option that is held as a string, by any of its names. NULL if it is unset. */
const char *options_text(const Options *options, const char *name);

/* A new JSON array with the items of a LIST option, or NULL for NULL. */
json_t *options_split(const char *list);

/* A new JSON array with the names in --label_list, or NULL if it is unset. */
json_t *options_labels(const Options *options);

bool options_want_tensorboard(const Options *options);

/* Whether a flag asks for a data set by name, an upload or wandb, which only the Python package
 * can do. options_check refuses the first two. */
bool options_need_python(const Options *options, const char *task);

/* A new JSON object with all that the package needs to know of the flags, the secrets too. */
json_t *options_for_python(Options *options, const char *task, Error *error);

typedef struct {
    bool predicts;     /* or else evaluates */
    const char *model; /* a saved one; NULL keeps that of the flags, as for the next */
    const char *file;
} Narrowing;

/* Leaves one thing to do, and no training. It comes before options_check. */
bool options_narrow(Options *options, Narrowing to, Error *error);

/* A new JSON array that describes the flags of a task, or of all tasks for NULL. */
json_t *options_catalogue(const char *task);

/* Appends the flags of a task, or of all tasks for NULL, as --help shows them below the usage. */
void options_help(const char *task, Bytes *text);

/* Appends the whole of docs/flags.md. */
void options_markdown(Bytes *text);

#endif
