/* The model files that the flags name, from folders or from the hub. */
#ifndef PACKTRAIN_RUN_OPEN_MODEL_H
#define PACKTRAIN_RUN_OPEN_MODEL_H

#include "task/task.h"

/* A zeroed ModelFiles is empty. Opening keeps a repo and a tokenizer that it already has. */
typedef struct {
    Repo *repo;    /* of the weights; NULL when they all start afresh */
    Repo *adapter; /* if the flags name one; `repo` is then its base */
    Model *model;
    Tokenizer *tokenizer;
    Path tokenizer_folder;
} ModelFiles;

/* Opens the repo and reads the config. Close them even after a failure. */
bool model_files_open_config(ModelFiles *files, const Options *options, Listener listener,
                             Error *error);

/* Also loads the tokenizer, and fills in the setup's model, tokenizer and length limit. */
bool model_files_open(ModelFiles *files, const TaskKind *kind, TaskSetup *setup, Error *error);

/* The repo that --model_name_or_path names. */
Repo *model_files_named(const ModelFiles *files);

/* The task that a model with an open config was trained for. `name` is for the message. */
const TaskKind *model_files_find_task(ModelFiles *files, const char *name, Error *error);

void model_files_close(ModelFiles *files);

#endif
