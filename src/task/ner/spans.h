/* Entities as labelling tools export them: spans of characters in a raw text. */
#ifndef PACKTRAIN_TASK_NER_SPANS_H
#define PACKTRAIN_TASK_NER_SPANS_H

#include "data/read/reader.h"
#include "metric/entities.h"
#include "task/setup.h"
#include "text/offsets.h"

/* What is counted over a split, and reported once it is read. */
typedef enum {
    SPANS_DISPUTED,
    SPANS_OUTSIDE,
    SPANS_MISQUOTED,
    SPANS_FIT_UTF16,
    SPANS_FIT_CRLF,
    SPANS_INSIDE_WORDS,
    SPANS_OVERLAPPING,
    SPANS_BLANK,
    SPANS_DECLINED_ROWS,
    SPANS_UNANNOTATED_ROWS,
    SPANS_EMPTY_CELLS,
    SPANS_CANCELLED,
    SPANS_OTHER_RESULTS,
    SPANS_OF_NO_ENTITY,
    SPANS_IN_UTF16,
    SPANS_IN_CRLF,
    SPANS_TRIMMED,
    SPANS_REPEATED,
    SPAN_FACT_COUNT
} SpanFact;

/* Set the flags' values, which may be NULL, and zero the rest. */
typedef struct {
    const char *offsets, *overlaps, *annotation;
    Tally facts[SPAN_FACT_COUNT];
    char examples[SPAN_FACT_COUNT][256]; /* of the first of each */
    size_t weighed;                      /* spans whose unit no flag or text of their own shows */
    size_t misfits[OFFSET_UNIT_COUNT]; /* of those, that fit the words in code points but not so */
    Place place;                       /* of the row that is being read */
} SpanReader;

/* span_formats.c. Sets a new array of objects with "start", "end", "label" and perhaps "text", as
 * the file has them. Leaves NULL for a row that was rejected or never annotated. */
bool spans_gather(SpanReader *reader, const Record *record, const char *column, json_t **spans,
                  Error *error);

/* spans.c. The same, but checked against the text and sorted, for spans_at. A span that does not
 * fit is counted and left out, so the result holds only if spans_report then succeeds. */
bool spans_read(SpanReader *reader, const Record *record, const char *column, const char *text,
                json_t **spans, Error *error);

/* In bytes. `is_tagged` becomes false for one that gives way to another which it overlaps. */
LabelledSpan spans_at(const json_t *spans, size_t index, bool *is_tagged);

/* Overlaps need a flag only where `trains`. */
bool spans_report(const SpanReader *reader, bool trains, Listener listener, Error *error);

#endif
