/* The rules for writing into output_dir. No output replaces an input, nor a file of the user's
 * without a flag. An output is removed when the model or the input that made it is replaced. */
#ifndef PACKTRAIN_RUN_OUTPUT_DIR_H
#define PACKTRAIN_RUN_OUTPUT_DIR_H

#include "run/manifest.h"
#include "task/task.h"

#define OUT_OF_FOLD_FILE "oof_predictions.jsonl"

/* A zeroed OutputDir is closed. */
typedef struct {
    const Task *task;
    Manifest manifest;
    Digest inputs[SPLIT_COUNT]; /* of the splits that a training is to score; empty if not known */
    Digest model;               /* set it in a run that does not train */
} OutputDir;

/* Only reads. Close it even after a failure. */
bool output_dir_open(OutputDir *output, const Task *task, const char *tokenizer_folder,
                     Error *error);
void output_dir_close(OutputDir *output);

/* Whether training leaves an adapter, and not a whole model. */
bool output_dir_gets_adapter(const Task *task);

/* Whether the folder has all that the task is to score and predict, from these very inputs and the
 * model that was trained there. */
bool output_dir_is_current(const OutputDir *output);

/* Call these two around the writing of a split's files; those of SPLIT_TRAIN include the model.
 * The first removes the files that become stale. The second is told whether the writing was `ok`,
 * and keeps that error. `digests` are those that the writer already has, or NULL. */
bool output_dir_begin(OutputDir *output, Split split, Error *error);
bool output_dir_end(OutputDir *output, Split split, json_t *digests, bool ok, Error *error);

/* For a task with ALL_FOLDS: removes every output, long before new ones take their place. */
bool output_dir_clear(OutputDir *output, Error *error);

/* Call it before a summary, such as run_stats.json, is written on its own. */
bool output_dir_claim(OutputDir *output, const char *name, Error *error);

/* Makes a file that was just written go when the split's other files do. */
void output_dir_attach(OutputDir *output, Split split, const char *name);

/* A new array with the names that are written for a split, or removed to make way for them. */
json_t *output_dir_names(const Task *task, Split split);

#endif
