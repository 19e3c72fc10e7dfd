/* The state of masked language modelling, shared by the mlm*.c files. */
#ifndef PACKTRAIN_TASK_MLM_MLM_H
#define PACKTRAIN_TASK_MLM_MLM_H

#include "task/corpus_blocks.h"
#include "task/mlm/tokenized.h"

/* An Objective's outputs. */
enum { MLM_IS_RIGHT, MLM_BEST_TOKEN, MLM_BEST_PROBABILITY, MLM_OUTPUT_WIDTH };

typedef struct {
    Task task;
    Corpus *corpora[SPLIT_PREDICT];
    MlmText texts[SPLIT_PREDICT];
    MlmRows rows[SPLIT_PREDICT]; /* these two take the place of those in a tokenized split */
    MlmTokenized tokenized[SPLIT_PREDICT];
    Examples questions; /* the test rows, with a target at each mask token */
    json_t *asked;      /* for each of those, its id and "text" */
} Mlm;

/* The corpus of a split's own files. */
Corpus *mlm_open_corpus(const TaskSetup *setup, Split split, Error *error);
bool mlm_check_tokenizer(const TaskSetup *setup, Error *error);

/* Calls `visit` with the first `limit` rows of a split's files, as the corpus reads them. */
typedef bool RowVisit(void *context, const Record *record, size_t index, json_t *text,
                      Error *error);
bool mlm_visit_rows(const TaskSetup *setup, Split split, size_t limit, RowVisit *visit,
                    void *context, Error *error);

bool mlm_load_questions(Mlm *mlm, Error *error);
bool mlm_write_predictions(const Task *task, Outputs outputs, const char *folder, Error *error);
bool mlm_examine(const Task *task, Split split, Outputs outputs, json_t *findings, Error *error);
bool mlm_lay_out(const Task *task, Split split, Outputs outputs, MetricArrays *arrays,
                 Error *error);
bool mlm_inspect(Task *task, Split split, FILE *out, Error *error);

#endif
