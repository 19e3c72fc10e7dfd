/* What the tasks that generate text share: the search's settings, from the flags and
 * generation_config.json and back into that file, and the texts in their predictions. */
#ifndef PACKTRAIN_TASK_SEARCH_H
#define PACKTRAIN_TASK_SEARCH_H

#include "task/task.h"

/* The limit on a text that no flag of generation and no max_new_tokens gives. */
typedef struct {
    size_t length; /* with the start token */
    bool is_given; /* by a flag, and so it wins over the file's max_length */
    bool is_saved; /* packtrain saved the model, and so its max_length is meant */
} UsualLength;

/* Sets the task's `search` and `generates`. */
bool task_choose_search(Task *task, UsualLength usual, Error *error);

/* For TaskKind.save. */
bool task_save_search(const Task *task, const char *folder, Error *error);

/* Refuses a split that is generated for if a prompt leaves no room in the model's positions. */
bool task_check_prompts(const Task *task, Split split, Error *error);

/* Counts the texts that a limit cut. */
void task_warn_of_unfinished(const Task *task, const Examples *generated);

/* Gives a new string. */
typedef json_t *TextDecoder(const Task *task, Example tokens, Error *error);

/* A new object with the row's first text as "text" and, if it has several, all as "texts". */
json_t *task_predict_texts(const Task *task, RowOutputs outputs, TextDecoder *decode, Error *error);

#endif
