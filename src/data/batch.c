#include "data/batch.h"

#include <string.h>

#include "base/random.h"

size_t batch_offset(Layout layout, BatchPart part) {
    size_t slot_parts = part < BATCH_TARGET_SLOTS ? part : BATCH_TARGET_SLOTS;
    return slot_parts * layout.rows * layout.length + (part - slot_parts) * layout.targets;
}

uint64_t batch_epoch_key(uint64_t seed, size_t epoch) {
    return random_bits(random_bits(seed, RANDOM_TOKENS), epoch);
}

static void write_example(const Packing *packing, Placement place, uint64_t epoch_key,
                          int32_t *values) {
    enum { STREAM = 0 }; /* an encoder's examples have only the one */
    int32_t *parts[BATCH_END];
    for (BatchPart part = 0; part < BATCH_END; part++) {
        parts[part] = values + batch_offset(packing->layout, part) +
                      (part < BATCH_TARGET_SLOTS ? place.slot : place.target);
    }
    Example example = examples_at(packing->examples, place.example);
    uint64_t key = random_bits(random_bits(epoch_key, place.example), STREAM);
    for (size_t i = 0; i < example.length; i++) {
        parts[BATCH_TOKENS][i] = example.tokens[i];
        parts[BATCH_POSITIONS][i] = (int32_t)i;
        parts[BATCH_SEGMENTS][i] = (int32_t)place.slot + 1;
        parts[BATCH_KEYS][i] = (int32_t)(random_bits(key, i) >> 33);
    }
    for (size_t i = 0; i < example.target_count; i++) {
        parts[BATCH_TARGET_SLOTS][i] = (int32_t)place.slot + example.targets[i].position;
        parts[BATCH_LABELS][i] = example.targets[i].label;
    }
}

void batch_fill(const Packing *packing, size_t micro_step, uint64_t epoch_key, int32_t *values) {
    Layout layout = packing->layout;
    size_t size = batch_offset(layout, BATCH_END);
    memset(values, 0, layout.devices * size * sizeof *values);
    for (size_t device = 0; device < layout.devices; device++) {
        for (size_t i = batch_offset(layout, BATCH_LABELS); i < size; i++) {
            values[device * size + i] = NO_LABEL;
        }
    }
    for (size_t i = 0; i < packing->count; i++) {
        Placement place = packing->placements[i];
        if (place.micro_step == micro_step) {
            write_example(packing, place, epoch_key, values + place.device * size);
        }
    }
}
