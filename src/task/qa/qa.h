/* Extractive question answering: what the task's files share. */
#ifndef PACKTRAIN_TASK_QA_QA_H
#define PACKTRAIN_TASK_QA_QA_H

#include "task/task.h"

/* A row's cells. The answers are an object of two lists, ANSWER_TEXTS and ANSWER_STARTS, which are
 * empty if there is no answer; the starts of a column of their own end up there too. */
enum { QA_QUESTION = ROLE_INPUT, QA_CONTEXT, QA_STARTS, QA_ANSWERS };
#define ANSWER_TEXTS "text"
#define ANSWER_STARTS "answer_start"
#define IMPOSSIBLE_COLUMN "is_impossible"

/* Of a token's logits, which are the Objective's outputs, and of its values. */
enum { QA_START, QA_END, QA_ENDS };

enum { USUAL_STRIDE = 128, QUESTION_BYTES = 100 };

/* A whole file of SQuAD is one line, so messages name the question too. */
typedef struct {
    Tally rows;
    char first[QUESTION_BYTES + 32];
} QuestionTally;

typedef struct {
    Task task;
    bool allows_no_answer;
    int64_t stride;          /* negative if it depends on the room */
    QuestionTally lost;      /* answers that no window holds */
    QuestionTally ambiguous; /* answers without a start, whose text comes several times */
    bool test_has_answers;   /* so a row without one is unanswerable, where that is allowed */
} Qa;

/* answers.c */
bool qa_read_context(const CellSource *source, json_t **cell, Error *error);
bool qa_read_starts(const CellSource *source, json_t **cell, Error *error);
bool qa_read_answers(const CellSource *source, json_t **cell, Error *error);
bool qa_settle(Task *task, Error *error);
const json_t *qa_answer_texts(const Row *row);
void question_tally_add(QuestionTally *tally, bool counts, const Row *row);
void question_tally_warn(QuestionTally *tally, const Task *task,
                         const char *problem);          /* and empties it */
bool qa_fail_at_question(const Row *row, Error *error); /* puts it before the message */

/* Whether the row's answer, or that it has none, is known. */
bool qa_is_labelled(const Task *task, Split split, const Row *row);

/* The bytes of the context that its first answer takes, without white space; empty for none. */
TextSpan qa_first_answer(const Row *row);

/* A row as tokens. A zeroed Passage is empty. Reading again reuses its memory. */
typedef struct {
    Framed question, context; /* without special tokens */
    Bytes spans;              /* TextSpan, for each token of the context */
    size_t head, tail;        /* the tokens of a window before its part of the context, and after */
    size_t room;              /* for that part */
    size_t step;              /* from one window to the next */
    size_t window_count;
    bool has_answer;
    size_t answer[QA_ENDS]; /* among the context's tokens */
} Passage;

typedef struct {
    size_t first, count; /* of the context's tokens */
    size_t length;
    bool has_answer;
    size_t answer[QA_ENDS]; /* positions; that of the first token stands for none */
} ContextWindow;

/* passage.c */
bool passage_read(Passage *passage, const Task *task, const Row *row, Error *error);
ContextWindow passage_window(const Passage *passage, size_t index);
void passage_free(Passage *passage);

typedef struct {
    TextSpan span; /* of the context; empty for no answer */
    float logits[QA_ENDS];
    double probability;
    size_t order; /* in which it was found, for ties */
} Candidate;

/* What the model says to a question. A zeroed Reply is empty. Finding again reuses its memory. */
typedef struct {
    Passage passage;
    Bytes candidates; /* the likeliest first */
    Candidate best;   /* that is an answer; empty if there is no such */
    Candidate chosen;
    float null_odds; /* how much higher no answer scores than `best` */
} Reply;

/* reply.c */
bool reply_find(Reply *reply, const Task *task, RowOutputs outputs, Error *error);
json_t *candidate_text(Candidate candidate, const Row *row); /* a new string */
void reply_free(Reply *reply);

/* results.c */
bool qa_score(const Task *task, Split split, Outputs outputs, json_t *scores, Error *error);
bool qa_describe(const Task *task, RowOutputs outputs, Mistake *mistake, Error *error);
bool qa_metric_arrays(const Task *task, Split split, Outputs outputs, MetricArrays *arrays,
                      Error *error);
json_t *qa_predict(const Task *task, RowOutputs outputs, Error *error);

/* files.c */
void qa_name_files(const Task *task, Split split, json_t *names);
bool qa_write_files(const Task *task, Split split, Outputs outputs, const char *folder,
                    Error *error);

#endif
