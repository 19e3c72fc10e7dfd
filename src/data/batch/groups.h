/* Examples that an update takes together, such as a question and its passages, for a loss that
 * compares them with those of all other groups. Each has one target. Equal labels mean equal texts,
 * and in training only a group's first example has a weight. */
#ifndef PACKTRAIN_DATA_BATCH_GROUPS_H
#define PACKTRAIN_DATA_BATCH_GROUPS_H

#include "data/batch/dataset.h"

/* Set the first and zero the rest. */
typedef struct {
    const Examples *examples;
    Bytes ends; /* size_t */
} Groups;

/* Makes a group of the examples that were added since the last one. */
bool groups_end(Groups *groups, Error *error);

/* Borrows the groups, each of which has one index. */
Dataset dataset_of_groups(const Groups *groups);

/* The most that an update has. It is zeroed where the examples form no groups. */
typedef struct {
    size_t groups, examples;
} UpdateSize;

/* An update as floats: these facts of each example, then the place of each group's first example.
 * An absent example has the twin -1, and an absent group the last place. */
enum {
    FACT_WEIGHT,
    FACT_TWIN, /* the first place with the same label */
    FACT_VALUE,
    FACT_COUNT,
};

enum { MOST_UPDATE_EXAMPLES = 1 << 24 }; /* as far as floats count exactly */

size_t groups_float_count(UpdateSize size);

/* Replaces `floats`. */
bool groups_describe(const Examples *update, UpdateSize size, Bytes *floats, Error *error);

/* Replaces each of the keys with the first place at which it stands. */
bool groups_find_twins(uint64_t *keys, size_t count, Error *error);

#endif
