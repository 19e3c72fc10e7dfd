/* Seals tell whether files are still as they were written. They are a JSON object with
 * {"bytes": size, "xxh3": digest} under each file's name. */
#ifndef PACKTRAIN_STORE_FILE_DIGESTS_H
#define PACKTRAIN_STORE_FILE_DIGESTS_H

#include <jansson.h>

#include "base/hash.h"
#include "store/weights.h"

/* Of a regular file's content, as a seal has it. */
bool seals_digest_file(const char *path, Digest *digest, Error *error);

/* Seals a file as the disk has it. */
bool seals_add(json_t *seals, const char *folder, const char *name, Error *error);

/* Writes a safetensors file, checks that its values read back as they were, and seals it. */
bool seals_write_tensors(json_t *seals, const char *folder, const char *name, TensorSource source,
                         Error *error);

/* The seals may come from anywhere. The error names the first file that differs, and is an
 * ERROR_INPUT. One that cannot be read is an ERROR_RUN, as it may well be whole. */
bool seals_check(const json_t *seals, const char *folder, Error *error);
bool seals_check_sizes(const json_t *seals, const char *folder, Error *error); /* reads nothing */

#endif
