/* The state of text classification, shared by the classify*.c files. */
#ifndef PACKTRAIN_TASK_CLASSIFY_CLASSIFY_H
#define PACKTRAIN_TASK_CLASSIFY_CLASSIFY_H

#include "base/strings.h"
#include "task/classify/columns.h"
#include "task/framing.h"
#include "task/labels.h"

/* What is predicted, and with it the form of a row's label. */
typedef enum {
    PROBLEM_SINGLE,     /* a string */
    PROBLEM_SOFT,       /* an object of probabilities that add up to 1 */
    PROBLEM_MULTI,      /* an object of independent probabilities; absent classes have 0 */
    PROBLEM_REGRESSION, /* a real */
} Problem;

/* Owns its JSON and tokens. */
typedef struct {
    Place place;
    json_t *text;            /* NULL if the row is tokenized */
    Framed tokens;           /* of such a row, not yet cut */
    json_t *pair;            /* or NULL */
    json_t *label;           /* or NULL; as the file has it until classify_read_labels */
    json_t *id;              /* only in the test file */
    bool has_decimal_commas; /* by its file's delimiter or its column's name */
} TextRow;

typedef struct Submission Submission;

typedef struct {
    Task task;
    Arena paths;
    Columns columns;          /* of the last file, and the first guess for the next */
    Bytes files[SPLIT_COUNT]; /* TextRow: all that were read */
    Bytes taken[SPLIT_COUNT]; /* const TextRow *: those that are used, in order */
    bool has_class_columns;
    Problem problem;
    Labels labels;
    float *class_weights; /* or NULL */
    Examples examples[SPLIT_COUNT];
    Submission *submission; /* or NULL */
} Classify;

static inline size_t classify_count(const Classify *classify, Split split) {
    return BYTES_COUNT(&classify->taken[split], const TextRow *);
}

static inline const TextRow *classify_row(const Classify *classify, Split split, size_t index) {
    return BYTES_ITEMS(&classify->taken[split], const TextRow *)[index];
}

static inline const char *classify_class_name(const Classify *classify, size_t id) {
    return model_label(classify->task.setup.model, id);
}

static inline bool classify_is_glue(const Options *options) {
    return options->script && string_equal(options->script, "run_glue.py");
}

/* Whether the model is only used, as it was trained, rather than trained further. */
static inline bool classify_keeps_head(const Classify *classify) {
    const TaskSetup *setup = &classify->task.setup;
    return setup->model && !setup->wanted[SPLIT_TRAIN] &&
           model_was_saved_with(setup->model, &SEQUENCE_HEAD);
}

/* classify_rows.c */
bool classify_read_rows(Classify *classify, Split split, bool needs_labels, Error *error);
void classify_free_rows(Classify *classify);

/* classify_decimals.c: writes 3,5 as 3.5 where it is a number, and refuses it where it may be. */
bool classify_read_decimal_commas(Classify *classify, Error *error);

/* classify_labels.c: decides the problem and gives every label its form. */
bool classify_read_labels(Classify *classify, Error *error);

/* classify_listed.c: replaces numbers and places in the labels by the names of --label_list. */
bool classify_name_labels(Classify *classify, bool are_vectors, Error *error);

/* From a number, a truth value, or a string that spells one of those. */
bool classify_number(const json_t *value, double *number);

/* classify_split.c: fills `taken`. */
bool classify_take_rows(Classify *classify, Error *error);

/* classify_targets.c */
bool classify_settle_classes(Classify *classify, Error *error);
bool classify_make_examples(Classify *classify, Split split, Error *error);

/* Puts the row's tokens, cut to the limit, into `framed`. */
bool classify_frame_row(const Classify *classify, const TextRow *row, Framed *framed, Error *error);

/* A value for each output, and then one for all the classes that the model lacks. */
void classify_spread_label(const Classify *classify, const json_t *label, float *values);

/* classify_scores.c */
bool classify_check_metric(const Classify *classify, Error *error);
bool classify_score(const Task *task, Split split, Outputs outputs, json_t *scores, Error *error);

/* One row's probabilities, or its value in a regression. Returns the most likely class. */
size_t classify_interpret(const Classify *classify, const float *logits, double *values);

/* classify_findings.c */
bool classify_examine(const Task *task, Split split, Outputs outputs, json_t *findings,
                      Error *error);
bool classify_lay_out(const Task *task, Split split, Outputs outputs, MetricArrays *arrays,
                      Error *error);

/* classify_predictions.c */
void classify_name_prediction_files(const Options *options, json_t *names);
bool classify_write_predictions(const Task *task, Outputs outputs, const char *folder,
                                Error *error);

#endif
