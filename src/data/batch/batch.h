/* A micro-step's input: for each device an array of int32 and one of floats, so that it takes
 * only two transfers. */
#ifndef PACKTRAIN_DATA_BATCH_BATCH_H
#define PACKTRAIN_DATA_BATCH_BATCH_H

#include "data/batch/packer.h"

/* The parts of the integers, in order. Whatever is unused is zero. */
typedef enum {
    /* A value for each slot. */
    BATCH_TOKENS,
    BATCH_TYPES,
    BATCH_POSITIONS, /* in the example */
    BATCH_SEGMENTS,  /* equal within an example, and different between examples */
    BATCH_KEYS,      /* 31 random bits that depend on the example and position, not on the slot */
    /* A value for each target. */
    BATCH_TARGET_SLOTS,
    BATCH_LABELS,
    /* The same, but only with two streams: the decoder's input. Segments are the sources'. */
    BATCH_DECODER_TOKENS,
    BATCH_DECODER_POSITIONS,
    BATCH_DECODER_SEGMENTS,
    BATCH_DECODER_KEYS,
    BATCH_END,
} BatchPart;

/* Where a part starts; for BATCH_END, the number of a device's integers. */
size_t batch_offset(Layout layout, BatchPart part);

/* A device's floats are each target's weight, and then each target's values. */
size_t batch_float_count(Layout layout);

typedef struct {
    const Packing *packing;
    size_t micro_step;
    uint64_t epoch_key;
    /* A token that takes position -1 and is not counted in the others' positions; or -1. */
    int32_t uncounted_token;
    int32_t start_token; /* a decoder's first input */
    bool labels_places;  /* each label is its example's index among those packed, from 1 */
} BatchRequest;

/* Writes every device's arrays, one after the other, into zeroed memory. */
void batch_fill(BatchRequest request, int32_t *integers, float *floats);

#endif
