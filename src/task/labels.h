/* The label names met in the data files, and how they become the classes of the model's head. */
#ifndef PACKTRAIN_TASK_LABELS_H
#define PACKTRAIN_TASK_LABELS_H

#include "base/arena.h"
#include "task/task.h"

typedef struct {
    const char *path;
    size_t line;
} Place;

typedef struct {
    const char *name;
    Split split;      /* the first that has it */
    Place place;      /* where that has it first */
    int32_t class_id; /* after labels_settle; NO_LABEL if the model lacks it */
} SeenLabel;

/* A zeroed Labels is empty. Read the splits in their order. */
typedef struct {
    Bytes seen;
    json_t *numbers; /* name -> index in `seen` */
    Arena names;
    bool keeps_order; /* of first sight, as for columns, instead of sorting */
} Labels;

/* Gives the index by which the name is known from now on. */
bool labels_see(Labels *labels, const char *name, Split split, Place place, int32_t *index,
                Error *error);
void labels_free(Labels *labels);

size_t labels_count(const Labels *labels);
const SeenLabel *labels_at(const Labels *labels, size_t index);

const SeenLabel *labels_find(const Labels *labels, const char *name); /* or NULL */

/* Whether the classes can come only from the training file, even if nothing is trained. */
bool labels_need_training_file(const TaskSetup *setup);

/* Decides the classes and their order, and attaches a head for them to the model.
 * A validation label that is no class is an error; a test label is only a warning. */
bool labels_settle(Labels *labels, const Task *task, Error *error);

#endif
