/* What a task takes from a row, and which columns of a file play those roles. */
#ifndef PACKTRAIN_TASK_ROLES_H
#define PACKTRAIN_TASK_ROLES_H

#include "data/read/column_names.h"
#include "data/read/reader.h"
#include "task/pretokenized.h"

/* A task's first role is the model's input. */
enum { ROLE_INPUT, MOST_ROLES = 4 };

typedef enum {
    TYPE_TEXT,
    TYPE_SECOND_TEXT, /* of a pair */
    TYPE_WORDS,       /* a list; in a test file also raw text */
    TYPE_TAGS,        /* a list with a label for each word */
    TYPE_LABEL,
    TYPE_ANSWERS, /* parts of the second text, in any form; only a name finds their column */
    TYPE_NUMBER,
    TYPE_TOKEN_FLAGS, /* only in tokenized rows */
} ColumnType;

typedef struct Row Row;

/* Where one cell of a row comes from. */
typedef struct {
    Task *task;
    Split split;
    const Record *record;
    const Row *row; /* with the cells of the roles before this one */
    const json_t *columns;
    const char *key;        /* of the role */
    const char *name;       /* of the role's first column, or NULL if it has none */
    const TokenRow *tokens; /* NULL unless the row is tokenized */
    json_t *strings;        /* a set, by which the equal words of a file can share their memory */
} CellSource;

/* Lists of names are as column_name_rank takes them. */
typedef struct {
    const char *key;   /* under which its columns are saved; NULL ends a task's roles */
    const char *shown; /* the key of its cell in inspect, or NULL */
    const char *noun;  /* in messages */
    ColumnType type;
    bool is_required; /* a test file needs only the texts of the input */
    const char *flag;
    const char *several_flag; /* takes several columns; or NULL, like all that follow */
    const char *test_flag;    /* names the columns of a test file alone */
    const char *usual;        /* the name that Transformers' script reads, as sure as a flag */
    const char *names;        /* the first that a file has wins */
    const char *likely_names; /* failing those, the only one of these that it has */
    const char *parts;        /* names that belong to the input, however short their cells */
    const char *token_name;   /* its column in tokenized rows */
    /* Sets a new reference, or leaves NULL if the row has none. */
    bool (*read)(const CellSource *source, json_t **cell, Error *error);
} ColumnRole;

size_t roles_count(const ColumnRole *roles);

/* A file's columns are a JSON object, which is saved with the model as it is. Under a role's key it
 * has the name of a column, or a list of them. These are its other keys. */
#define COLUMNS_TEMPLATE "text_template"
#define COLUMNS_DELIMITER "delimiter" /* between the columns of one text */
#define COLUMNS_BY_CLASS "by_class"   /* each column of labels is a class */
#define COLUMNS_ALSO_READ "also_read" /* from name_columns: those that a role's `read` looks at */
#define COLUMNS_SPANS "has_spans"     /* the input is raw text, and the tags are spans of it */

size_t columns_count(const json_t *columns, const char *key);
const char *columns_name(const json_t *columns, const char *key, size_t index); /* or NULL */

/* A role's `read` for a text: its columns joined, or the input's template filled in. */
bool columns_read_text(const CellSource *source, json_t **cell, Error *error);

#endif
