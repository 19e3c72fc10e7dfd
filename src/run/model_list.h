/* The models that --model_name_or_path names: one, several, or those in a folder of folds. */
#ifndef PACKTRAIN_RUN_MODEL_LIST_H
#define PACKTRAIN_RUN_MODEL_LIST_H

#include <jansson.h>

#include "base/files.h"

#define FOLDS_FILE "packtrain_folds.json"

/* A new array of names, with at least one. */
json_t *model_list(const char *names, Error *error);

/* Whether that would have more than one. `names` may be NULL. */
bool model_list_has_several(const char *names);

bool model_list_fold_folder(Path *path, const char *folder, size_t fold, Error *error);

/* Marks the folder as one whose folds are all trained. */
bool model_list_write_folds(const char *folder, size_t count, Error *error);
bool model_list_finds_folds(const char *folder);

#endif
