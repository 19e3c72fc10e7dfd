/* SQuAD's nested JSON, in which an article has "paragraphs" and each of those has "qas", as a
 * record for each question. */
#ifndef PACKTRAIN_DATA_READ_NESTED_QUESTIONS_H
#define PACKTRAIN_DATA_READ_NESTED_QUESTIONS_H

#include "data/read/json_value.h"
#include "data/read/reader.h"

/* Those of one article or paragraph. A zeroed one is empty. */
typedef struct {
    json_t *records;
    Bytes lines; /* size_t, for each of them */
    size_t taken;
} NestedQuestions;

bool nested_questions_are_in(const json_t *value);

/* Replaces them with those of a value that was just peeked at. Each gets the fields of its
 * paragraph and article too. */
bool nested_questions_read(NestedQuestions *questions, Lines *lines, PeekedValue peeked,
                           Error *error);

/* False if none is left. */
bool nested_questions_take(NestedQuestions *questions, Record *record);
void nested_questions_free(NestedQuestions *questions);

#endif
