/* A data file as a stream of records, whatever its format. */
#ifndef PACKTRAIN_DATA_READ_READER_H
#define PACKTRAIN_DATA_READ_READER_H

#include <jansson.h>
#include <stddef.h>

#include "base/error.h"
#include "base/event.h"

/* Borrowed from the reader until its next record. The path is the request's. */
typedef struct {
    const char *path;
    size_t line; /* the record's first line, from 1 */
    /* An object, in the file's column order; strings are valid UTF-8 without NUL. A CoNLL sentence
     * has the string list "tokens" and its tags as "ner_tags". If several columns could be the
     * tags, they are "column_3" and so on instead. docs/data.md has the rules for other columns,
     * header rows and CoNLL-U. A table's cells are all strings, as written. A line of plain text is
     * "text". */
    json_t *fields;
    /* The line of each item of those lists, or NULL when they have no lines of their own. */
    const size_t *item_lines;
    bool is_line;            /* of plain text, which has no columns to choose from */
    bool has_line_end;       /* of such a line; a file's last may lack it */
    bool has_decimal_commas; /* a table with semicolons, which spreadsheets write in such locales */
} Record;

typedef struct Reader Reader;

/* What a task expects. It settles the files whose name and content leave the format open. */
typedef enum {
    CONTENT_SENTENCES,         /* CoNLL, JSON or a table of words; else as CONTENT_TABLE */
    CONTENT_SENTENCES_OR_TEXT, /* the same, but raw text is likelier than untagged columns */
    CONTENT_TABLE,             /* a table or JSON; failing that, the lines that are not blank */
    CONTENT_TEXT,              /* every line, unless the file is a table or JSON and not a .txt */
    CONTENT_PROMPTS,           /* the same, but a .txt too may be a table or JSON */
    CONTENT_QUESTIONS, /* as CONTENT_TABLE, with a record for each question of SQuAD's JSON */
} Content;

/* Whether the first row of a CSV or TSV table names its columns. If that is unknown, its cells
 * must show it. */
typedef enum { HEADER_UNKNOWN, HEADER_PRESENT, HEADER_ABSENT } Header;

/* The reader borrows the path and the encoding. */
typedef struct {
    const char *path;
    Content content;
    const char *encoding; /* as iconv names it; NULL for UTF-8. A byte-order mark wins */
    Listener listener;    /* hears of whatever is skipped */
    Header header;
    const json_t *columns; /* NULL, or names from the user or the model, which show a header */
} ReadRequest;

/* Reads the file in the format that its name and content show. */
Reader *reader_open(ReadRequest request, Error *error);
void reader_close(Reader *reader);

typedef enum { READ_RECORD, READ_END, READ_FAILED } ReadResult;

/* An end or a failure is final: later calls repeat it. */
ReadResult reader_next(Reader *reader, Record *record, Error *error);

/* The field called `name`; failing that, the only one that differs from it just in letter case
 * and surrounding spaces; failing that, NULL. */
json_t *record_field(const Record *record, const char *name);
const char *record_key(const Record *record, const char *name); /* of that field */

/* The line on which item `index` of the record's lists stands. */
size_t record_item_line(const Record *record, size_t index);

#endif
