/* Whole files read into one line of text, for tests of the readers. */
#ifndef PACKTRAIN_TESTS_DATA_READ_READING_H
#define PACKTRAIN_TESTS_DATA_READ_READING_H

#include "base/bytes.h"
#include "base/error.h"
#include "data/read/reader.h"

typedef struct {
    bool failed;
    Error error;
    size_t count;
    Bytes records; /* each as LINE:FIELD=ITEM|ITEM,FIELD=ITEM; */
    Bytes notes;
} Reading;

/* What the functions below expect of a file; CONTENT_SENTENCES at first. */
void reading_expect(Content content);

/* What the user says of the files; NULL and HEADER_UNKNOWN at first. */
void reading_state(const char *encoding, Header header);

Reading reading_of(const char *path);
void reading_free(Reading *reading);

typedef struct {
    const char *name;
    const char *content;
    const char *expected;
} FileCase;

/* Each file gives just the expected records. */
void check_records(const FileCase *cases, size_t count);

/* Each file is read, with a note that contains the expected text. */
void check_notes(const FileCase *cases, size_t count);

/* Each file is refused as bad input, with a message that contains the expected text. */
void check_refusals(const FileCase *cases, size_t count);
void check_refused(const char *path, const char *expected);

/* Copies of the samples with a few bytes replaced are read, or refused as bad input by name. */
void check_damaged_copies(const char *name, const char *const *samples, size_t count);

void append_repeated(Bytes *bytes, const char *text, size_t count);

#endif
