#include "data/batch/batch.h"

#include "base/random.h"
#include "base/sizes.h"

enum { SOURCE_STREAM, DECODER_STREAM };

size_t batch_offset(Layout layout, BatchPart part) {
    size_t parts = smaller(part, layout.target_length > 0 ? BATCH_END : BATCH_DECODER_TOKENS);
    size_t slot_parts = smaller(parts, BATCH_TARGET_SLOTS);
    return slot_parts * layout.rows * layout.length + (parts - slot_parts) * layout.targets;
}

size_t batch_float_count(Layout layout) {
    return layout.targets * (1 + layout.value_width);
}

static int32_t token_key(uint64_t example_key, uint64_t stream, size_t position) {
    return (int32_t)(random_bits(random_bits(example_key, stream), position) >> 33);
}

static void write_example(BatchRequest request, Placement place, int32_t *integers, float *floats) {
    Layout layout = request.packing->layout;
    int32_t *parts[BATCH_END];
    BatchPart end = layout.target_length > 0 ? BATCH_END : BATCH_DECODER_TOKENS;
    for (BatchPart part = 0; part < end; part++) {
        parts[part] = integers + batch_offset(layout, part) +
                      (part < BATCH_TARGET_SLOTS ? place.slot : place.target);
    }
    Example example = examples_at(request.packing->examples, place.example);
    uint64_t key = random_bits(request.epoch_key, example.id);
    int32_t position = 0;
    for (size_t i = 0; i < example.length; i++) {
        parts[BATCH_TOKENS][i] = example.tokens[i];
        parts[BATCH_TYPES][i] = example.second_start > 0 && i >= example.second_start;
        parts[BATCH_POSITIONS][i] = example.tokens[i] == request.uncounted_token ? -1 : position++;
        parts[BATCH_SEGMENTS][i] = (int32_t)place.slot + 1;
        parts[BATCH_KEYS][i] = token_key(key, SOURCE_STREAM, i);
    }
    for (size_t i = 0; i < example.target_count; i++) {
        parts[BATCH_TARGET_SLOTS][i] = (int32_t)place.slot + example.targets[i].position;
        parts[BATCH_LABELS][i] =
            request.labels_places ? (int32_t)place.example + 1 : example.targets[i].label;
        floats[place.target + i] = example.targets[i].weight;
    }
    for (size_t i = 0; end == BATCH_END && i < example.target_count; i++) {
        parts[BATCH_DECODER_TOKENS][i] = i > 0 ? example.targets[i - 1].label : request.start_token;
        parts[BATCH_DECODER_POSITIONS][i] = (int32_t)i;
        parts[BATCH_DECODER_SEGMENTS][i] = (int32_t)place.slot + 1;
        parts[BATCH_DECODER_KEYS][i] = token_key(key, DECODER_STREAM, i);
    }
    for (size_t i = 0; example.values && i < example.target_count * layout.value_width; i++) {
        floats[layout.targets + place.target * layout.value_width + i] = example.values[i];
    }
}

void batch_fill(BatchRequest request, int32_t *integers, float *floats) {
    Layout layout = request.packing->layout;
    Placements places = packing_micro_step(request.packing, request.micro_step);
    for (size_t i = 0; i < places.count; i++) {
        Placement place = places.at[i];
        write_example(request, place, integers + place.device * batch_offset(layout, BATCH_END),
                      floats + place.device * batch_float_count(layout));
    }
}
