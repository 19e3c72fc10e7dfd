/* What a task is given to work with, and the few types that all its parts share. */
#ifndef PACKTRAIN_TASK_SETUP_H
#define PACKTRAIN_TASK_SETUP_H

#include "base/json.h"
#include "metric/arrays.h"
#include "model/model.h"
#include "options/options.h"
#include "text/tokenizer.h"

typedef struct Task Task;

typedef enum { SPLIT_TRAIN, SPLIT_EVAL, SPLIT_PREDICT, SPLIT_COUNT } Split;

typedef struct {
    const char *name;      /* as in the keys of results */
    const char *file_flag; /* without its dashes */
    const char *file;      /* or NULL */
    size_t limit;          /* take only this many examples */
} SplitInfo;

const char *split_name(Split split);
SplitInfo split_info(const Options *options, Split split);

#define ALL_FOLDS SIZE_MAX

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
    Repo *repo;               /* of the weights, or NULL */
    size_t global_batch;      /* that of the run which this one resumes, or 0 */
    size_t max_length;        /* of an example; with a decoder, of its source */
    Truncation truncation;    /* of those */
    bool wants_metric_arrays; /* which may need wider outputs */
    bool is_averaged;         /* with other models' outputs, which may too */
    bool has_folds;
    size_t fold; /* whose rows are the validation split. ALL_FOLDS leaves none for training */
} TaskSetup;

typedef struct {
    const char *path;
    size_t line;
} Place;

/* Rows of one kind, which get one message for all. */
typedef struct {
    size_t count;
    Place first;
} Tally;

static inline void tally_add(Tally *tally, size_t count, Place place) {
    tally->first = tally->count == 0 ? place : tally->first;
    tally->count += count;
}

#endif
