/* A file's bytes, unpacked if it is gzipped or a zip of one file. */
#ifndef PACKTRAIN_DATA_READ_SOURCE_H
#define PACKTRAIN_DATA_READ_SOURCE_H

#include <stddef.h>

#include "base/error.h"

typedef struct Source Source;

/* Borrows `path`. Any file but a zip is read once, from start to end, so it may be a pipe. */
Source *source_open(const char *path, Error *error);
void source_close(Source *source); /* takes NULL */

/* The path, or the name of the file in a zip. It lasts as long as the source. */
const char *source_name(const Source *source);

typedef struct {
    char text[16];
} Extension;

/* In lower case, with its dot and without a final .gz or .zip; it may be empty. */
Extension source_extension(const char *path);

/* Fills `out`, of `*size` bytes, and lowers `*size` only at the end of the file. */
bool source_read(Source *source, void *out, size_t *size, Error *error);

/* For when the bytes make no sense: reads on for a while, and replaces the error if the checksum
 * shows that they were unpacked from a damaged stream. */
void source_report_damage(Source *source, Error *error);

#endif
