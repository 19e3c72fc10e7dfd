/* A split's files as rows: a cell for each of the task's roles, whatever the files' columns. */
#ifndef PACKTRAIN_TASK_ROWS_H
#define PACKTRAIN_TASK_ROWS_H

#include "data/read/file_list.h"
#include "task/roles.h"
#include "task/survey.h"

/* It lasts as long as the task. */
typedef struct {
    const char *path;
    const char *id_key; /* or NULL */
    bool has_weights;
    bool has_plain_lines;
    bool has_decimal_commas;
} RowFile;

/* Owns its JSON and tokens. */
struct Row {
    const RowFile *file;
    size_t line;
    json_t *cells[MOST_ROLES]; /* NULL where the row has none */
    TokenRow *tokens;          /* NULL, or in place of the input's cell; not yet cut */
    json_t *id;                /* or NULL */
    float weight;              /* if its file has them */
    json_t *
        group; /* NULL, or as a string its cell in folds_column, or what else keeps rows together */
    size_t fold;
    size_t first_example;
};

Place row_place(const Row *row);
void row_free(Row *row);

/* The row's text, with `pair` unless that is NULL, or else its tokens: cut to the limit. */
bool row_frame(const Row *row, const json_t *pair, const TaskSetup *setup, Framed *framed,
               Error *error);

/* Puts the row's place before the error's message, and yields false. */
bool row_fail(const Row *row, Error *error);

/* A zeroed Rows is empty. */
typedef struct {
    Bytes items;
} Rows;

size_t rows_count(const Rows *rows);
Row *rows_at(const Rows *rows, size_t index);
bool rows_add(Rows *rows, Row *row, Error *error); /* takes the row over, even if it fails */
void rows_truncate(Rows *rows, size_t count);
void rows_free(Rows *rows);

/* Frees and removes the rows that lack the role's cell, and counts them. */
Tally rows_drop_without(Rows *rows, size_t role);

/* Set the first four and zero the rest. It keeps the task's `columns` up to date. */
typedef struct {
    Task *task;
    Split split;
    const char *files;
    Listener listener;

    /* Private. */
    FileList paths;
    size_t opened;
    Reader *reader;
    Survey survey;
    Bytes ahead; /* the records that were surveyed before the first row */
    size_t taken;
    RowFile *file;
    json_t *before; /* the task's columns before this file */
    json_t *strings;
} RowReader;

/* The caller frees the row. */
ReadResult row_reader_next(RowReader *reader, Row *row, Error *error);
void row_reader_close(RowReader *reader);

RowFile *row_file_new(Task *task, const char *path, Error *error);

/* Appends to the split's rows until there are `limit`. */
bool rows_read(Task *task, Split split, const char *files, size_t limit, Error *error);

#endif
