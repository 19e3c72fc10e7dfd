#include "data/batch.h"

#include "base/random.h"

size_t batch_offset(Layout layout, BatchPart part) {
    size_t slot_parts = part < BATCH_TARGET_SLOTS ? part : BATCH_TARGET_SLOTS;
    return slot_parts * layout.rows * layout.length + (part - slot_parts) * layout.targets;
}

size_t batch_float_count(Layout layout) {
    return layout.targets * (1 + layout.value_width);
}

static void write_example(BatchRequest request, Placement place, int32_t *integers, float *floats) {
    enum { STREAM = 0 }; /* an encoder's examples have only the one */
    Layout layout = request.packing->layout;
    int32_t *parts[BATCH_END];
    for (BatchPart part = 0; part < BATCH_END; part++) {
        parts[part] = integers + batch_offset(layout, part) +
                      (part < BATCH_TARGET_SLOTS ? place.slot : place.target);
    }
    Example example = examples_at(request.packing->examples, place.example);
    uint64_t key = random_bits(random_bits(request.epoch_key, example.id), STREAM);
    int32_t position = 0;
    for (size_t i = 0; i < example.length; i++) {
        parts[BATCH_TOKENS][i] = example.tokens[i];
        parts[BATCH_TYPES][i] = example.second_start > 0 && i >= example.second_start;
        parts[BATCH_POSITIONS][i] = example.tokens[i] == request.uncounted_token ? -1 : position++;
        parts[BATCH_SEGMENTS][i] = (int32_t)place.slot + 1;
        parts[BATCH_KEYS][i] = (int32_t)(random_bits(key, i) >> 33);
    }
    for (size_t i = 0; i < example.target_count; i++) {
        parts[BATCH_TARGET_SLOTS][i] = (int32_t)place.slot + example.targets[i].position;
        parts[BATCH_LABELS][i] = example.targets[i].label;
        floats[place.target + i] = example.targets[i].weight;
    }
    for (size_t i = 0; example.values && i < example.target_count * layout.value_width; i++) {
        floats[layout.targets + place.target * layout.value_width + i] = example.values[i];
    }
}

void batch_fill(BatchRequest request, int32_t *integers, float *floats) {
    Layout layout = request.packing->layout;
    for (size_t i = 0; i < request.packing->count; i++) {
        Placement place = request.packing->placements[i];
        if (place.micro_step == request.micro_step) {
            write_example(request, place, integers + place.device * batch_offset(layout, BATCH_END),
                          floats + place.device * batch_float_count(layout));
        }
    }
}
