/* What each column of a file holds. Everything is a sum over the rows, so their order cannot
 * matter. */
#ifndef PACKTRAIN_TASK_SURVEY_H
#define PACKTRAIN_TASK_SURVEY_H

#include <jansson.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/bytes.h"

enum { MOST_DISTINCT = 64 };

/* The counts are of cells. */
typedef struct {
    const char *name; /* "outer.inner" for a member of a nested object */
    size_t filled;
    size_t texts; /* strings, or lists of them, that are no number, date or code */
    size_t phrases;
    size_t words; /* in those phrases */
    size_t lists; /* printed ones too */
    size_t tag_lists;
    size_t empty_lists;
    size_t nested_lists; /* that start with a list or an object */
    size_t objects;
    size_t span_objects; /* with a list of spans or of their starts; printed ones too */
    size_t flags;        /* 0 or 1 */
    uint64_t one_sum;    /* of the random numbers of the rows that have a 1 */
    size_t distinct;     /* values, up to MOST_DISTINCT */
    uint64_t hashes[MOST_DISTINCT];
} Column;

/* A zeroed Survey is empty. */
typedef struct {
    Bytes columns;
    json_t *places; /* name -> index */
    Arena names;
    size_t rows;
    uint64_t row_sum; /* of a random number for each row */
    size_t memory;    /* about what the rows take as JSON values */
} Survey;

bool survey_add(Survey *survey, json_t *fields, Error *error);
void survey_free(Survey *survey);

size_t survey_count(const Survey *survey);
const Column *survey_at(const Survey *survey, size_t index);

/* By record_field's rule for names. NULL if there is none, or for NULL. */
const Column *survey_find(const Survey *survey, const char *name);

/* What most of a column's cells are. Running text has three words a cell or more. */
typedef enum { WORDING_NONE, WORDING_WORD, WORDING_PHRASE, WORDING_RUNNING } Wording;

Wording column_wording(const Column *column);

/* Whether a few values come again and again, as the names of classes do. */
bool column_repeats(const Column *column);

#endif
