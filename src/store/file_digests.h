/* These show whether files are still as they were written. `digests` is a JSON object with
 * {"bytes": size, "xxh3": digest} under each file's name. */
#ifndef PACKTRAIN_STORE_FILE_DIGESTS_H
#define PACKTRAIN_STORE_FILE_DIGESTS_H

#include <jansson.h>

#include "base/hash.h"
#include "store/weights.h"

/* The only file of a model that lies in a folder of its own. */
#define POOLING_FOLDER "1_Pooling"
#define POOLING_FILE POOLING_FOLDER "/config.json"

/* A list of files is not trusted to name any but that one, and those beside the list. */
bool file_name_is_plain(const char *name);

/* Of a regular file's content. */
bool file_digest(const char *path, Digest *digest, Error *error);

/* Adds the entry of a file, as it is on the disk. */
bool file_digests_add(json_t *digests, const char *folder, const char *name, Error *error);

/* Writes a safetensors file, checks that its values read back as they were, and adds its entry. */
bool file_digests_write_tensors(json_t *digests, const char *folder, const char *name,
                                TensorSource source, Error *error);

/* `digests` need not be trusted. The error names the first file that differs, and is an
 * ERROR_INPUT. One that cannot be read is an ERROR_RUN, as it may be undamaged. */
bool file_digests_check(const json_t *digests, const char *folder, Error *error);
bool file_digests_check_sizes(const json_t *digests, const char *folder,
                              Error *error); /* reads nothing */

#endif
