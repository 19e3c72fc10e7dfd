/* A micro-step's input: for each device one array of int32, so that it takes one transfer. */
#ifndef PACKTRAIN_DATA_BATCH_H
#define PACKTRAIN_DATA_BATCH_H

#include "data/packer.h"

/* The array's parts, in order. Unused slots are zero; unused targets have NO_LABEL. */
typedef enum {
    /* A value for each slot. */
    BATCH_TOKENS,
    BATCH_POSITIONS, /* in the example */
    BATCH_SEGMENTS,  /* equal within an example, and different between examples */
    BATCH_KEYS,      /* 31 random bits that depend on the example and position, not on the slot */
    /* A value for each target. */
    BATCH_TARGET_SLOTS,
    BATCH_LABELS,
    BATCH_END,
} BatchPart;

/* Where a part starts; for BATCH_END, the size of a device's array. */
size_t batch_offset(Layout layout, BatchPart part);

/* The key from which the tokens of an epoch get theirs. */
uint64_t batch_epoch_key(uint64_t seed, size_t epoch);

/* Writes every device's array, one after the other. */
void batch_fill(const Packing *packing, size_t micro_step, uint64_t epoch_key, int32_t *values);

#endif
