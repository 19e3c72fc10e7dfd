/* Entity precision, recall and F1: of tags as seqeval's default mode (and conlleval) gives them,
 * and of spans by their exact places. */
#ifndef PACKTRAIN_METRIC_ENTITIES_H
#define PACKTRAIN_METRIC_ENTITIES_H

#include <stddef.h>

#include "base/bytes.h"

typedef struct {
    const char *type; /* NULL for the micro average */
    double precision;
    double recall;
    double f1;
    size_t support; /* entities in the gold tags */
} EntityScore;

/* A stretch of a text, in bytes. */
typedef struct {
    size_t start, end;
    const char *label; /* borrowed */
    double score;      /* the model's confidence, if it is the model's */
} LabelledSpan;

/* By start, end and label, as strcmp orders. */
int labelled_span_order(const LabelledSpan *a, const LabelledSpan *b);

typedef struct EntityScorer EntityScorer;

EntityScorer *entities_new(Error *error);
void entities_free(EntityScorer *scorer);

/* Adds one sentence of `count` tags, such as "B-LOC". The strings are not kept. */
bool entities_add(EntityScorer *scorer, const char *const *gold, const char *const *predicted,
                  size_t count, Error *error);

/* Adds one text by its LabelledSpans, both lists sorted by their places. Gold ones may overlap. */
bool entities_add_spans(EntityScorer *scorer, const Bytes *gold, const Bytes *predicted,
                        Error *error);

/* Adds a tag of such a text to the accuracy. */
void entities_add_tag(EntityScorer *scorer, const char *gold, const char *predicted);

EntityScore entities_overall(const EntityScorer *scorer);

/* The share of equal tags, O included. */
double entities_accuracy(const EntityScorer *scorer);

/* Types seen among gold or predicted entities, sorted by name. The scorer owns the names. */
size_t entities_type_count(const EntityScorer *scorer);
EntityScore entities_of_type(const EntityScorer *scorer, size_t index);

#endif
