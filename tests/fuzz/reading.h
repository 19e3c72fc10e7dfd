/* What the targets for data files share. An input is a byte that picks a way of reading, and then
 * the file. */
#ifndef PACKTRAIN_TESTS_FUZZ_READING_H
#define PACKTRAIN_TESTS_FUZZ_READING_H

#include "data/read/reader.h"
#include "fuzz/fuzz.h"

typedef struct {
    const char *name; /* of the file */
    Content content;
} Way;

/* The letter 'a' picks the first way. */
bool fuzz_read_records(Text input, const Way *ways, size_t count);

/* Adds the first lines of a file as a seed, in each way that has the file's extension. */
void fuzz_add_data_seed(const char *path, Text content, const Way *ways, size_t count);

/* Adds a text as UTF-16 in both byte orders, gzipped and zipped. */
void fuzz_add_data_forms(const char *ascii);

#endif
