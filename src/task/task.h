/* A task turns files into examples, and the model's outputs into losses, scores and predictions. */
#ifndef PACKTRAIN_TASK_TASK_H
#define PACKTRAIN_TASK_TASK_H

#include <stdio.h>

#include "base/shape.h"
#include "data/batch/dataset.h"
#include "model/model.h"
#include "options/options.h"
#include "task/label_list.h"
#include "task/search.h"
#include "text/tokenizer.h"

typedef enum { SPLIT_TRAIN, SPLIT_EVAL, SPLIT_PREDICT, SPLIT_COUNT } Split;

typedef struct {
    const char *name;      /* as in the keys of results */
    const char *file_flag; /* without its dashes */
    const char *file;      /* or NULL */
    size_t limit;          /* take only this many examples */
} SplitInfo;

SplitInfo split_info(const Options *options, Split split);

/* Everything is borrowed for the life of the task. */
typedef struct {
    const Options *options;
    Listener listener;
    bool wanted[SPLIT_COUNT];
    bool assumed; /* from the files, as no --do_* flag is on */
    Model *model; /* NULL only for inspect, like the tokenizer */
    const Tokenizer *tokenizer;
    /* NULL, or the model that an earlier start of this very run saved. What that start settled
     * without a flag still holds: the length, the columns, the classes and the loss. */
    const Model *resumed;
    Repo *repo;          /* of the weights, or NULL */
    size_t global_batch; /* that of the run which this one resumes, or 0 */
    size_t max_length;   /* of an example; with a decoder, of its source */
    bool lays_out;       /* `lay_out` will be called, which may need wider outputs */
} TaskSetup;

typedef struct TaskKind TaskKind;

/* The first member of each task's own state. */
typedef struct {
    const TaskKind *kind;
    TaskSetup setup;
    LabelList label_list;
    json_t *spellings; /* empty until task_spellings */
    /* The rest is set by `load`. */
    Dataset datasets[SPLIT_COUNT];
    size_t samples[SPLIT_COUNT]; /* as the user counts them; a long sentence is several examples */
    size_t cut_examples[SPLIT_COUNT];
    size_t output_width;
    bool generates[SPLIT_COUNT];
    SearchSettings search;
} Task;

/* What the logits are compared with. */
typedef struct {
    Tensor labels; /* [targets] */
    Tensor values; /* [targets, value_width], or NULL */
} Truth;

/* What the model made of a split, in input order. */
typedef struct {
    const float *values; /* a row for each target */
    size_t count;
    /* NULL, or the tokens generated for each example: without the start token, and with the end
     * token unless the length limit came first. */
    const Examples *generated;
    const float *losses; /* one for each target, after its weight; NULL if `count` is 0 */
} Outputs;

/* Pads the arrays, and stands for a label that is missing or not scored. */
enum { IGNORE_INDEX = -100 };

typedef struct {
    Shape shape; /* f32 or i32 */
    void *data;  /* row-major, from malloc */
} HostArray;

/* What Trainer gives to compute_metrics. Both have a row for each example. */
typedef struct {
    HostArray predictions;
    HostArray label_ids;
} MetricArrays;

/* Allocates an array that is all IGNORE_INDEX, and returns its data. */
void *host_array_pad(HostArray *array, DType dtype, Dims dims, Error *error);
void metric_arrays_free(MetricArrays *arrays);

/* What the graph makes of the logits. */
typedef struct {
    Tensor losses;  /* [targets], before their weights */
    Tensor outputs; /* [targets, output_width], f32: all that scores and predictions need */
} Objective;

struct TaskKind {
    const char *name;
    const char *scripts[2]; /* those of Transformers that it replaces; the second may be NULL */
    const Head *head;
    size_t size;           /* of its state */
    size_t default_length; /* 0: the model's limit */
    size_t script_length;  /* the same, for a command that names a script */
    bool can_hold_out;     /* a part of the training file, to evaluate on */
    bool reports_perplexity;

    /* Reads the wanted splits, settles the labels and attaches the head to the model. */
    bool (*load)(Task *task, Error *error);
    void (*close)(Task *task); /* frees what the state holds, which may be nothing */

    Objective (*objective)(const Task *task, Tensor logits, Truth truth);

    bool (*score)(const Task *task, Split split, Outputs outputs, json_t *scores, Error *error);
    bool (*write_predictions)(const Task *task, Outputs outputs, const char *folder, Error *error);

    /* NULL, or appends the names of the files that predicting writes beside predictions.jsonl. */
    void (*name_prediction_files)(const Options *options, json_t *names);

    /* Adds to `findings` those of "labels", "confusion" and "worst" that suit the task. */
    bool (*examine)(const Task *task, Split split, Outputs outputs, json_t *findings, Error *error);

    /* Needs TaskSetup.lays_out. `arrays` starts zeroed; free it after a failure too. */
    bool (*lay_out)(const Task *task, Split split, Outputs outputs, MetricArrays *arrays,
                    Error *error);

    /* NULL, or adds the task's own files to a model and tokenizer that were just saved. */
    bool (*save)(const Task *task, const char *folder, Error *error);

    /* Writes a JSON object for each example, as read, instead of loading. */
    bool (*inspect)(Task *task, Split split, FILE *out, Error *error);
};

extern const TaskKind NER_TASK, MLM_TASK, CLASSIFY_TASK, SEQ2SEQ_TASK;

/* Not yet loaded. */
Task *task_new(const TaskKind *kind, TaskSetup setup, Error *error);
void task_free(Task *task);

/* The tokenizer's tokenizer_spellings, borrowed. They are slow to make, so only on demand. */
const json_t *task_spellings(const Task *task, Error *error);

/* Tells the listener what a loaded split holds, and keeps the number of cut examples. */
void task_report_split(Task *task, Split split, size_t tokens, size_t cut_examples);

/* For a training file that is too small to hold anything out. That is an error if the user asked
 * for an evaluation. */
bool task_skip_evaluation(TaskSetup *setup, Error *error);

/* By a task's name, or by the path of a script that it replaces. Sets `script` to that script's
 * name, or to NULL. */
const TaskKind *task_named(const char *name, const char **script, Error *error);

/* A new array with the names of the files that predicting writes under these flags. */
json_t *task_prediction_files(const TaskKind *kind, const Options *options);

/* The task whose head the model was saved with. `name` is the model's, for the message. */
const TaskKind *task_of_model(const Model *model, const char *name, Error *error);

#endif
