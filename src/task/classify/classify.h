/* Text classification and regression: what the task's files share. */
#ifndef PACKTRAIN_TASK_CLASSIFY_CLASSIFY_H
#define PACKTRAIN_TASK_CLASSIFY_CLASSIFY_H

#include "task/task.h"

/* A row's cells. */
enum { CLASSIFY_TEXT = ROLE_INPUT, CLASSIFY_PAIR, CLASSIFY_LABEL };

/* What is predicted, and with it the form of a row's label once the rows are settled. */
typedef enum {
    PROBLEM_SINGLE,     /* a string */
    PROBLEM_SOFT,       /* an object of probabilities that add up to 1 */
    PROBLEM_MULTI,      /* an object of independent probabilities; absent classes have 0 */
    PROBLEM_REGRESSION, /* a real; with several targets, an object of them */
} Problem;

/* Keys of the saved settings. */
#define SETTINGS_SOFT "soft"
#define SETTINGS_LABEL_DELIMITER "label_delimiter"

/* A competition's sample. Zeroed without --sample_submission. */
typedef struct {
    const char *path;
    json_t *id_name;               /* NULL in a sample of one column, which has only answers */
    json_t *names;                 /* of the other columns */
    json_t *ids;                   /* the first column, as strings */
    bool has_fractions, has_words; /* in the first column of answers */
    size_t *order;                 /* for each of its rows, the test row */
    int32_t *answers;              /* what each column of answers gets */
} Submission;

typedef struct {
    Task task;
    Problem problem;
    /* The head gives only the second class's logit, as a reranker's does; the first's is 0. */
    bool has_one_logit;
    bool has_grades; /* it is a regression on whole numbers, within these two */
    double lowest_grade, highest_grade;
    float *class_weights; /* or NULL */
    float *values;        /* working memory for one row's Truth */
    Submission submission;
} Classify;

static inline const char *classify_class_name(const Classify *classify, size_t id) {
    return json_string_at(classify->task.classes, id);
}

bool classify_is_glue(const Options *options); /* whether the command names run_glue.py */

/* spelling.c */
bool classify_read_label(const CellSource *source, json_t **cell, Error *error);

/* Reads what only all the labels together can tell: which mean "no label", and whether a comma
 * separates classes or decimals. Stops where that is open. */
bool classify_read_spellings(Classify *classify, Error *error);

/* The rows of all splits, in their order. NULL past the last. */
Row *classify_any_row(const Classify *classify, size_t index);

/* A new reference to the class that a cell names, or NULL. */
json_t *classify_class_of_cell(json_t *cell, const LabelList *list);

/* separators.c. An empty delimiter splits nothing. */
bool classify_split_labels(Classify *classify, const char *delimiter, Error *error);

/* Reads decimal commas, and stops at labels that may be lists. `labels` maps each that is not known
 * to be a class to the index of its first row. */
bool classify_judge_separators(Classify *classify, json_t *labels, Error *error);

/* problem.c: decides the problem, and gives every label its form. */
bool classify_settle(Task *task, Error *error);

/* targets.c */
bool classify_attach_head(Task *task, Error *error);
bool classify_encode(Task *task, const Row *row, Encoding *encoding, Error *error);

/* A value for each output, and then one for all the classes that the model lacks. */
void classify_spread_label(const Classify *classify, const json_t *label, float *values);

/* scores.c */
/* Whether --metric_name or --metric_for_best_model names the score. */
bool classify_wants_score(const Classify *classify, const char *name);
bool classify_check_metric(const Classify *classify, Error *error);
bool classify_score(const Task *task, Split split, Outputs outputs, json_t *scores, Error *error);

typedef struct {
    const char *name;
    double value; /* NAN, if it is undefined, becomes null */
    bool applies;
} NamedScore;

bool classify_add_scores(json_t *scores, const NamedScore *named, size_t count, Error *error);

/* A row's likeliest class, by its logits or by its spread label. */
size_t classify_best(const float *values, size_t count);

/* What classify_probability takes from a row's logits. A regression's values stay as they are. */
double classify_normalizer(const Classify *classify, const float *logits);
double classify_probability(const Classify *classify, float logit, double normalizer);

/* regression.c */
bool classify_score_values(const Classify *classify, Split split, Outputs outputs, json_t *scores,
                           Error *error);
double classify_nearest_grade(const Classify *classify, double value);

/* findings.c */
bool classify_is_constant(const Task *task, Split split, Outputs outputs, Bytes *answer);
bool classify_examine(const Task *task, Split split, Outputs outputs, json_t *findings,
                      Error *error);
bool classify_describe(const Task *task, RowOutputs outputs, Mistake *mistake, Error *error);
bool classify_metric_arrays(const Task *task, Split split, Outputs outputs, MetricArrays *arrays,
                            Error *error);

/* predictions.c */
json_t *classify_predict(const Task *task, RowOutputs outputs, Error *error);
void classify_name_prediction_files(const Options *options, json_t *names);
bool classify_write_script_line(const Task *task, size_t index, RowOutputs outputs,
                                const json_t *prediction, FILE *out, Error *error);

/* Appends a class's name so that a spreadsheet shows it, and does not run it as a formula. */
void classify_append_as_text(Bytes *cell, const char *name);

/* submission.c. Reading sets the task's hints: the sample likely names the ids and the labels. */
bool submission_read(Submission *submission, Task *task, Error *error);
void submission_free(Submission *submission);

/* Finds each row's test row and what each column wants, so that a misfit shows before training. */
bool submission_match(Classify *classify, Error *error);
bool submission_write(const Task *task, Outputs outputs, const char *folder, Error *error);

#endif
