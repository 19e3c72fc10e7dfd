/* A task says what a row holds, how it becomes examples, and what the model's outputs mean. The
 * files beside this one do the rest alike for all tasks. */
#ifndef PACKTRAIN_TASK_TASK_H
#define PACKTRAIN_TASK_TASK_H

#include <stdio.h>

#include "data/batch/dataset.h"
#include "model/objective.h"
#include "search/settings.h"
#include "task/columns.h"
#include "task/label_list.h"
#include "task/labels.h"
#include "task/rows.h"

typedef struct TaskKind TaskKind;
typedef struct ColumnSearch ColumnSearch;

typedef enum {
    HOLDOUT_ON_REQUEST,
    HOLDOUT_BY_DEFAULT,
    HOLDOUT_FIRST_ROWS, /* by default too, and even if nothing is evaluated, as run_mlm.py does */
} HoldoutRule;

/* The first member of each task's own state. */
struct Task {
    const TaskKind *kind;
    TaskSetup setup;
    bool is_inspected; /* so its rows need no answers, and it gets no head */
    Arena strings;
    json_t *spellings;   /* empty until task_spellings */
    HoldoutRule holdout; /* the kind's, unless the form of the training file calls for another */

    /* What a task may know of the columns beforehand; borrowed. */
    const char *id_hint;
    const json_t *label_hint; /* names of columns */
    bool expects_pairs;       /* so even a short second text may be meant */

    /* The rest is set by task_load. */
    json_t *columns;  /* of the file that was read last */
    json_t *settings; /* to be saved with the model: the training file's columns, and more */
    LabelList label_list;
    Labels labels;
    json_t *classes;
    Rows rows[SPLIT_COUNT]; /* those for training are freed once they are examples */
    bool is_on_disk[SPLIT_COUNT];
    Examples examples[SPLIT_COUNT];
    Dataset datasets[SPLIT_COUNT];
    size_t samples[SPLIT_COUNT]; /* as the user counts them; a long sentence is several examples */
    size_t cut_examples[SPLIT_COUNT];
    size_t fold_count;
    size_t value_width; /* as in Examples */
    size_t output_width;
    bool generates[SPLIT_COUNT];
    SearchSettings search;
    json_t *generation_config; /* NULL, or the keys to carry over to a saved model */
};

/* A split on its way from rows to examples. */
typedef struct {
    Split split;
    Examples *examples;
    size_t token_count;
    size_t cut_count; /* of examples */
    Tally cut_texts;
    Tally cut_targets;
    Tally counts[3]; /* the task's own */
    Framed framed;   /* working memory, like the next */
    Bytes targets;
} Encoding;

/* Adds the framed tokens as an example, with the targets and `values`, and empties the targets. */
bool encoding_add(Encoding *encoding, const Row *row, const float *values, Error *error);

/* What the model made of a split, in input order. */
typedef struct {
    const float *values; /* a row for each target */
    size_t count;
    /* NULL, or the tokens generated for each example: without the start token, and with the end
     * token unless the length limit came first. */
    const Examples *generated;
    /* One for each target, after its weight; NULL if `count` is 0, and in a mean of models. */
    const float *losses;
    /* Where an example has several texts: those after its first, example by example. */
    const Examples *further;
} Outputs;

/* A row with its share of the outputs. */
typedef struct {
    const Row *row;
    Example example; /* its first */
    size_t count;    /* of its targets, over all its examples; 0 if the model only generated */
    const Target *targets;
    const float *values;
    const float *losses;
    Example generated;
    const Examples *further; /* of the whole split; see task_predict_texts */
} RowOutputs;

/* Its targets over all its examples. */
size_t task_row_targets(const Task *task, Split split, size_t index);
RowOutputs task_row_outputs(const Task *task, Split split, Outputs outputs, size_t index);

/* What the report shows of a row that the model got badly wrong. */
typedef struct {
    Bytes text, expected, predicted;
    Bytes expected_spans, predicted_spans; /* LabelledSpans of the text, to highlight */
} Mistake;

/* The functions are in the order of their calls. Those marked "optional" may be NULL. */
struct TaskKind {
    const char *name, *title, *pipeline_tag;
    const char *summary;     /* for --help */
    size_t place;            /* in the lists that users see, from 0 */
    const char *scripts[2];  /* those of Transformers that it replaces; the second may be NULL */
    const char *script_file; /* NULL, or the predictions' file that those write */
    HeadKind head;
    size_t size;           /* of its state */
    size_t default_length; /* 0: the model's limit */
    size_t script_length;  /* the same, for a command that names a script */
    const ColumnRole *roles;
    Content contents[2];      /* of its other files, and of a test file */
    const char *layout_hint;  /* NULL, or what to say of a file that lacks a role */
    const char *settings_key; /* in config.json */
    HoldoutRule holdout;
    bool reports_perplexity;

    /* Optional. Checks the flags and the tokenizer. */
    bool (*prepare)(Task *task, Error *error);
    /* Optional. Reads a split instead of rows_read, or leaves it on disk and sets `is_on_disk`. */
    bool (*read)(Task *task, Split split, size_t limit, Error *error);
    /* Optional. Adds the columns that flags name in other ways than by a role's `flag`. With null
     * for its key, a role gets no column. */
    void (*name_columns)(const ColumnQuestion *question, json_t *named);
    /* Optional. Gives columns to roles that nobody has named one for, before the usual guesses. */
    bool (*choose_columns)(ColumnSearch *search, Error *error);
    /* Optional. Gives the cells their final form, which may depend on all the rows. */
    bool (*settle)(Task *task, Error *error);
    /* Attaches the head to the model, and sets the widths. */
    bool (*attach_head)(Task *task, Error *error);
    /* Adds the row's examples: at least one. */
    bool (*encode)(Task *task, const Row *row, Encoding *encoding, Error *error);
    /* Optional. Reports on a split that is encoded, and may replace its Dataset. */
    bool (*finish_split)(Task *task, Encoding *encoding, Error *error);

    Objective (*objective)(const Task *task, Tensor logits, Truth truth);
    /* Optional, together, where a row's loss depends on other rows. The first is the loss of an
     * update, whose dataset has groups. The second completes a split's outputs and their losses. */
    Tensor (*joint_loss)(const Task *task, Tensor vectors, JointTruth truth);
    bool (*compare)(const Task *task, Split split, float *outputs, float *losses, Error *error);
    bool (*score)(const Task *task, Split split, Outputs outputs, json_t *scores, Error *error);
    /* Optional. Whether all rows get one answer though their labels differ; appends that answer. */
    bool (*is_constant)(const Task *task, Split split, Outputs outputs, Bytes *answer);
    /* Optional. Adds to `findings` what is particular to the task, such as "confusion". */
    bool (*examine)(const Task *task, Split split, Outputs outputs, json_t *findings, Error *error);
    /* Optional. Without it, no rows are ranked by their loss. */
    bool (*describe)(const Task *task, RowOutputs outputs, Mistake *mistake, Error *error);
    /* Needs TaskSetup.wants_metric_arrays. `arrays` starts zeroed; free it after a failure too. */
    bool (*metric_arrays)(const Task *task, Split split, Outputs outputs, MetricArrays *arrays,
                          Error *error);

    /* Optional, but folds need it. Moves one target's `mean` by `share` of the way to `values`. */
    void (*average)(const Task *task, float *mean, const float *values, double share);

    /* A new object: the row's line of predictions.jsonl, less its id. */
    json_t *(*predict)(const Task *task, RowOutputs outputs, Error *error);
    /* Optional. Appends the names that depend on flags: the script's file first, if that does. */
    void (*name_prediction_files)(const Options *options, json_t *names);
    /* Optional. Writes a row of that file. */
    bool (*write_script_line)(const Task *task, size_t index, RowOutputs outputs,
                              const json_t *prediction, FILE *out, Error *error);
    /* Optional. Writes the other files. */
    bool (*finish_predictions)(const Task *task, Outputs outputs, const char *folder, Error *error);
    /* Optional, together. The files that a closing evaluation writes as well as a prediction. */
    void (*name_split_files)(const Task *task, Split split, json_t *names);
    bool (*write_split_files)(const Task *task, Split split, Outputs outputs, const char *folder,
                              Error *error);

    /* Optional. A new object for the model card: another "task_title" or "pipeline_tag", and the
     * "pipeline_argument" and "pipeline_input" of its Python, or else a "generation_prefix", or the
     * lines themselves as "python_import" and "python_use", perhaps for another "library". */
    json_t *(*describe_use)(const Task *task);
    /* Optional. Adds the task's own files to a model and tokenizer that were just saved. */
    bool (*save)(const Task *task, const char *folder, Error *error);
    /* Optional. `lines` has the object that inspect shows for a row, to change, repeat or remove.
     */
    bool (*show)(Task *task, Split split, const Row *row, json_t *lines, Error *error);
    /* Optional. Frees what the state holds, which may be nothing. */
    void (*close)(Task *task);
};

extern const TaskKind NER_TASK, MLM_TASK, CLASSIFY_TASK, SEQ2SEQ_TASK, CLM_TASK, QA_TASK,
    EMBED_TASK;

const TaskKind *task_at(size_t place); /* NULL past the last */

/* By a task's name, or by the path of a script that it replaces. Sets `script` to that script's
 * name, or to NULL. */
const TaskKind *task_named(const char *name, const char **script, Error *error);

/* The task whose head the model was saved with. `name` is the model's, for the message. */
const TaskKind *task_of_model(const Model *model, const char *name, Error *error);

/* The one task that a family has a head for; NULL if it has more. */
const TaskKind *task_only_for(const Family *family);

/* Sets `max_length`. The setup must have its model and tokenizer. */
bool task_choose_length(const TaskKind *kind, TaskSetup *setup, Error *error);

/* Not yet loaded. */
Task *task_new(const TaskKind *kind, TaskSetup setup, Error *error);
void task_free(Task *task);

/* Reads the wanted splits, settles the labels, attaches the head and makes the examples. */
bool task_load(Task *task, Error *error);

/* One step of that: reads up to `limit` rows. A split without any is an error. */
bool task_read(Task *task, Split split, size_t limit, Error *error);

/* Another: adds the last file's columns to the settings. */
void task_keep_columns(Task *task);

/* Another: removes the rows that lack this role's cell, as they can only be predicted. */
bool task_drop_unlabelled(Task *task, Split split, size_t role, Error *error);

/* Writes a JSON object for each row, as it is read, instead of loading. */
bool task_inspect(Task *task, Split split, FILE *out, Error *error);

/* A new array with the names of the files that predicting writes under these flags. */
json_t *task_prediction_files(const TaskKind *kind, const Options *options);
bool task_write_predictions(const Task *task, Outputs outputs, const char *folder, Error *error);

/* Writes only the lines of predictions.jsonl; for the validation split, with each row's fold. */
bool task_print_predictions(const Task *task, Split split, Outputs outputs, FILE *out,
                            Error *error);

/* The model whose columns, classes and loss hold for this run: the one that is resumed, or else one
 * that is used as it was trained. NULL if training is to choose its own. */
const Model *task_saved_model(const Task *task);
json_t *task_saved_settings(const Task *task); /* of that model, or NULL */

/* The role with the labels or tags, or MOST_ROLES. */
size_t task_label_role(const Task *task);

/* Takes the label list from --class_names, once the column of labels is known. */
bool task_name_classes(Task *task, Error *error);

/* The tokenizer's tokenizer_spellings, borrowed. They are slow to make, so only on demand. */
const json_t *task_spellings(const Task *task, Error *error);

#endif
