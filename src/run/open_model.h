/* The model files that the flags name, from folders or from the hub. */
#ifndef PACKTRAIN_RUN_OPEN_MODEL_H
#define PACKTRAIN_RUN_OPEN_MODEL_H

#include "task/task.h"

/* A zeroed Sources is empty. */
typedef struct {
    Repo *repo; /* of the weights; NULL when they all start afresh */
    Model *model;
    Tokenizer *tokenizer;
    Path tokenizer_folder;
} Sources;

/* Opens the repo and reads the config. Close them even after a failure. */
bool sources_open_model(Sources *sources, const Options *options, Listener listener, Error *error);

/* Also loads the tokenizer, and fills in the setup's model, tokenizer and length limit. */
bool sources_open(Sources *sources, const TaskKind *kind, TaskSetup *setup, Error *error);

void sources_close(Sources *sources);

#endif
