/* The files that a command reads its data and its flags from. */
#ifndef PACKTRAIN_RUN_INPUT_FILES_H
#define PACKTRAIN_RUN_INPUT_FILES_H

#include "base/hash.h"
#include "task/task.h"

/* False if any data comes through a pipe. */
bool input_files_can_be_reread(const Options *options);

/* A new JSON object with the files of each split's flag that names a Parquet file or a workbook,
 * going by their endings. Only the Python package reads those. */
json_t *input_files_for_python(const Options *options);

/* Fails if one of them, by whatever name or link, is among `paths`, a JSON array of the files that
 * the run will write or remove. */
bool input_files_protect(const Options *options, const json_t *paths, Error *error);

/* Of all that a split's scores and predictions depend on, but for the weights. It is empty if that
 * cannot be known: with a pipe, or with a metric of the caller's. */
bool input_files_digest(const Task *task, Split split, const char *tokenizer_folder, Digest *digest,
                        Error *error);

#endif
