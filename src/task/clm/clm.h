/* Causal language modelling: what the task's files share. */
#ifndef PACKTRAIN_TASK_CLM_CLM_H
#define PACKTRAIN_TASK_CLM_CLM_H

#include "task/corpus_split.h"
#include "task/search.h"
#include "text/chat_template.h"

/* A row's cells. The first and the last are strings, or both lists of messages; in a tokenized row
 * the last has a label for each token. The second has more variables for the chat template. */
enum { CLM_INPUT = ROLE_INPUT, CLM_ARGUMENTS, CLM_COMPLETION };

typedef struct {
    Task task;
    CorpusSplit corpora[SPLIT_PREDICT];
    Bytes template_source;  /* of --chat_template_path */
    ChatTemplate *template; /* from a split's first chat to its end */
    bool has_seen_answer;   /* at the end of a chat that is trained on */
    size_t inspected_rows;
    size_t inspected_blocks;
} Clm;

/* clm.c. Makes generation stop at the special token, if any, with which a rendered chat ends. A
 * base model's template may use one that is not its end token, as Qwen's does. */
bool clm_stop_at_end_of_answer(Task *task, const char *chat, Error *error);

/* rows.c. Plain text goes into the token cache; all else stays in memory. */
extern const ColumnRole CLM_ROLES[];
void clm_name_columns(const ColumnQuestion *question, json_t *named);
bool clm_read(Task *task, Split split, size_t limit, Error *error);
bool clm_settle(Task *task, Error *error);
bool clm_has_learnt_chats(const Task *task);

/* messages.c. Sets a new reference, or leaves NULL if the cell is no chat. */
bool clm_read_messages(const CellSource *source, json_t **messages, Error *error);
bool clm_is_from_assistant(const json_t *message);

/* blocks.c. Makes the Dataset of a split that is on disk. */
bool clm_measure_blocks(Clm *clm, Encoding *encoding, Error *error);
bool clm_show_blocks(Clm *clm, Split split, json_t *lines, Error *error);

/* encode.c */
bool clm_encode(Task *task, const Row *row, Encoding *encoding, Error *error);

/* results.c. A new array with a label for each token, as Transformers has them: not yet shifted. */
json_t *clm_labels(Example example);
bool clm_score(const Task *task, Split split, Outputs outputs, json_t *scores, Error *error);
bool clm_examine(const Task *task, Split split, Outputs outputs, json_t *findings, Error *error);
bool clm_describe(const Task *task, RowOutputs outputs, Mistake *mistake, Error *error);
bool clm_metric_arrays(const Task *task, Split split, Outputs outputs, MetricArrays *arrays,
                       Error *error);
json_t *clm_predict(const Task *task, RowOutputs outputs, Error *error);

#endif
