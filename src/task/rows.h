/* What the tasks share in going through a data file and finding its columns. */
#ifndef PACKTRAIN_TASK_ROWS_H
#define PACKTRAIN_TASK_ROWS_H

#include "data/read/reader.h"
#include "task/task.h"

typedef struct {
    const Record *record;
    size_t index;     /* in its split, from 0 */
    bool starts_file; /* each file may have other columns */
} Visit;

typedef struct {
    Split split;
    Content content;
    size_t limit;
    bool (*visit)(void *context, Visit visit, Error *error);
    void *context;
    const char *files; /* NULL: those of the split */
} RecordVisitor;

/* A split without any record is an error. */
bool records_visit(const TaskSetup *setup, RecordVisitor visitor, Error *error);

/* The first of `names`, which end with NULL, that the record has. */
const char *column_among(const Record *record, const char *const *names);

/* Yields false, with a message that lists the record's columns. */
bool column_fail(const Record *record, const char *what, const char *name, const char *flag,
                 Error *error);

/* A new object that holds the record's id under its own key, or nothing. NULL on an error. */
json_t *record_id(const Record *record, const Options *options, Error *error);

#endif
