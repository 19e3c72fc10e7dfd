/* packtrain_outputs.json: which files in output_dir packtrain wrote, and from what. A file that it
 * does not list is the user's. docs/checkpoints.md describes it. */
#ifndef PACKTRAIN_RUN_MANIFEST_H
#define PACKTRAIN_RUN_MANIFEST_H

#include <jansson.h>

#include "base/error.h"

#define MANIFEST_FILE "packtrain_outputs.json"

/* Files come in groups. A split's group has its name, and the model is in that of "train". */
#define SUMMARY_GROUP "summary" /* rewritten by every run, so it has no digests */

/* Stands for the digest of the model that was trained in the folder. */
#define TRAINED_MODEL "trained"

/* A zeroed Manifest is empty. */
typedef struct {
    const char *folder;
    json_t *files;   /* by name: "group", and a digest unless the file is being written */
    json_t *origins; /* by group: the digests of its "model" and its "inputs" */
} Manifest;

/* It is empty if there is no such file. Free it even after a failure. */
bool manifest_read(Manifest *manifest, const char *folder, Error *error);
bool manifest_write(const Manifest *manifest, Error *error);
void manifest_free(Manifest *manifest);

bool manifest_lists(const Manifest *manifest, const char *name);

/* Whether the file is there, and as packtrain wrote it. */
bool manifest_is_intact(const Manifest *manifest, const char *name);

/* The same, or plainly damaged since. Any other change makes a file the user's. */
bool manifest_owns(const Manifest *manifest, const char *name);

/* A new array with the names of a group's files. */
json_t *manifest_names(const Manifest *manifest, const char *group);

/* These change only the manifest in memory. `digest` is NULL for a file that will be written. */
void manifest_add(Manifest *manifest, const char *name, const char *group, json_t *file_entry);
void manifest_drop(Manifest *manifest, const char *name);

/* Computes the digests of the files that were added without one, and drops those that were not
 * written. */
bool manifest_add_digests(Manifest *manifest, Error *error);

/* `key` is "model" or "inputs". NULL if it is not known. */
const char *manifest_origin(const Manifest *manifest, const char *group, const char *key);

/* Without a model, it is forgotten. */
void manifest_set_origin(Manifest *manifest, const char *group, const char *model,
                         const char *inputs);

#endif
