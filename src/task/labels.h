/* The label names met in the data files, and how they become the classes of the model's head. */
#ifndef PACKTRAIN_TASK_LABELS_H
#define PACKTRAIN_TASK_LABELS_H

#include "base/arena.h"
#include "task/setup.h"

typedef struct {
    const char *name;
    Split split;      /* the first that has it */
    Place place;      /* where that has it first */
    int32_t class_id; /* once there are classes; NO_LABEL if it is none of them */
} SeenLabel;

/* A zeroed Labels is empty. */
typedef struct {
    Bytes seen;
    json_t *numbers; /* name -> index in `seen` */
    Arena names;
    bool keeps_order; /* of first sight, as for columns, instead of sorting */
} Labels;

/* Read the splits in their order. */
bool labels_see(Task *task, const char *name, Split split, Place place, Error *error);
void labels_free(Labels *labels);

/* NO_LABEL for a name that is no class. */
int32_t labels_class(const Labels *labels, const char *name);
bool labels_are_all_classes(const Labels *labels);

/* Whether the classes can come only from the training file, even if nothing is trained. */
bool labels_need_training_file(const TaskSetup *setup);

/* Takes over the task's classes, and gives each label the class of its name, in any letter case.
 * A validation label that is no class is an error; a test label is only a warning. */
bool labels_match(Task *task, json_t *classes, Error *error);

/* Decides the classes and their order, matches them, and attaches a head for them to the model.
 * A trained head is kept only if each class can be matched to one of its own. */
bool labels_attach_head(Task *task, Error *error);

/* For inspect, which attaches no head: warns of the spellings that training would refuse. */
void labels_warn_of_spellings(const Task *task);

/* Compares the attached head with --num_labels. */
bool labels_check_count(const Task *task, Error *error);

#endif
