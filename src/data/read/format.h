/* What a file format provides. A new one is a file that defines a Format, and a row in reader.c. */
#ifndef PACKTRAIN_DATA_READ_FORMAT_H
#define PACKTRAIN_DATA_READ_FORMAT_H

#include "base/arena.h"
#include "data/read/reader.h"
#include "data/read/table_row.h"

/* Formats are told apart, and CoNLL's columns found, by this much of a file's start. */
enum { SAMPLE_BYTES = 256 * 1024 };
enum { TITLE_ROWS = 5 }; /* the most that may stand above a header */

typedef struct {
    Extension extension;
    ReadRequest request;
    Window start;
    TableRow *scratch; /* working memory */
} Sample;

bool sample_is_named(const Sample *sample, const char *extension);
bool sample_is_table(const Sample *sample); /* by its name */
bool sample_wants_sentences(const Sample *sample);

/* The format that fits best reads the file. Content counts for more than the name. */
typedef enum { FIT_NONE, FIT_POSSIBLE, FIT_NAME, FIT_CONTENT, FIT_CERTAIN } Fit;

typedef enum {
    SKIPPED_EMPTY,
    SKIPPED_MARKER,
    SKIPPED_COMMENT,
    SKIPPED_HEADER,
    SKIPPED_NON_WORD,
    SKIPPED_KINDS
} Skipped;

/* The reader frees it, checks its memory and its lines, and reports what was skipped. */
typedef struct {
    Lines lines;
    Content content;
    Listener listener;
    Arena arena;
    TableRow scratch;
    Bytes unquoted;
    size_t skipped[SKIPPED_KINDS];
} Input;

typedef struct {
    Fit (*fit)(const Sample *sample);
    size_t state_size; /* the state starts zeroed */
    /* The sample is the start of the input's unread text, and lasts until the input is used.
     * May be NULL. */
    bool (*start)(void *state, Input *input, const Sample *sample, Error *error);
    /* The record comes with its path and an empty object to fill or replace. It ends the file by
     * leaving `line` at 0, and is not called again after that or a failure. */
    bool (*next)(void *state, Input *input, Record *record, Error *error);
    void (*finish)(void *state); /* may be NULL */
} Format;

extern const Format CONLL_FORMAT;
extern const Format JSON_FORMAT;
extern const Format TABLE_FORMAT;
extern const Format TEXT_FORMAT;

#endif
