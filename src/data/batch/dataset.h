/* A split as the loop sees it: examples of known lengths, which are made when they are needed.
 * So a corpus can stay on disk, and get new masks in every epoch. */
#ifndef PACKTRAIN_DATA_BATCH_DATASET_H
#define PACKTRAIN_DATA_BATCH_DATASET_H

#include "base/hash.h"
#include "data/batch/examples.h"

typedef struct {
    size_t count;
    size_t longest;
    size_t most_targets; /* that an example can ever have */
    size_t value_width;
    const void *source;
    size_t (*length)(const void *source, size_t index); /* of both streams together */
    /* Adds the example, with `index` as its id. */
    bool (*draw)(const void *source, size_t index, uint64_t epoch_key, Examples *into,
                 Error *error);
    bool two_streams;
    /* If set, the bytes that the examples are made of, which are quicker to hash than they are. */
    const void *content[2];
    size_t content_sizes[2];
    /* 0, unless an index stands for a group of examples, which `length` and `draw` take whole. */
    size_t largest_group, grouped_examples;
} Dataset;

size_t dataset_example_count(const Dataset *dataset);

/* Borrows finished examples, which are the same in every epoch. */
Dataset dataset_of(const Examples *examples);

/* Some of a dataset's examples, such as those of one update. */
typedef struct {
    const size_t *indexes;
    size_t count;
} Selection;

/* The key from which an epoch's masks and dropout follow. */
uint64_t dataset_epoch_key(uint64_t seed, size_t epoch);

/* Replaces the content of `into`. */
bool dataset_draw(const Dataset *dataset, Selection selection, uint64_t epoch_key, Examples *into,
                  Error *error);

/* How many of an example's tokens generation is given: all of an encoder's, or else those up to and
 * with its first target. */
size_t dataset_source_length(const Dataset *dataset, Example example);

size_t dataset_token_count(const Dataset *dataset, Selection selection);

/* Of the tokens and labels, whatever files they came from. Checkpoints keep it, so for the same
 * examples it must never change. */
bool dataset_digest(const Dataset *dataset, Digest *digest, Error *error);

#endif
