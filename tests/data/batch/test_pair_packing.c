/* Packing of sources with their targets, seen through the batches that the devices get. */
#include <stdlib.h>

#include "base/random.h"
#include "data/batch/batch.h"
#include "data/batch/layout.h"
#include "support/support.h"

enum { LIMIT = 128, MAX_EXAMPLES = 80, START = 7, LABELS_EACH = 1000 };

/* A source repeats its example's number plus 1, and the labels count up from a thousand times that.
 * A target is `percent` of its source's length, give or take three tokens. */
static Examples random_pairs(uint64_t seed, size_t count, size_t longest, size_t percent) {
    Examples examples = {.two_streams = true};
    for (size_t index = 0; index < count; index++) {
        uint64_t key = random_bits(seed, index);
        int32_t tokens[LIMIT];
        Target targets[LIMIT];
        Example example = {.id = index, .tokens = tokens, .targets = targets};
        example.length = 1 + (random_bits(key, 0) % longest + random_bits(key, 1) % longest) / 2;
        example.target_count = example.length * percent / 100 + random_bits(key, 2) % 7;
        require(example.length <= LIMIT && example.target_count <= LIMIT);
        for (int32_t i = 0; i < LIMIT; i++) {
            tokens[i] = (int32_t)index + 1;
            targets[i] = (Target){0, tokens[i] * LABELS_EACH + i, 1};
        }
        Error error;
        assert_ok(examples_add(&examples, example, &error), error);
    }
    return examples;
}

typedef struct {
    size_t targets[MAX_EXAMPLES];
    uint64_t key_sum[MAX_EXAMPLES];
} Found;

static void scan_device(const Packing *packing, const int32_t *values, const float *weights,
                        Found *found) {
    Layout layout = packing->layout;
    const int32_t *parts[BATCH_END];
    for (BatchPart part = 0; part < BATCH_END; part++) {
        parts[part] = values + batch_offset(layout, part);
    }
    for (size_t slot = 0; slot < layout.targets; slot++) {
        int32_t label = parts[BATCH_LABELS][slot];
        int32_t segment = parts[BATCH_DECODER_SEGMENTS][slot];
        require((weights[slot] > 0) == (segment > 0));
        if (segment == 0) {
            continue;
        }
        size_t example = (size_t)(label / LABELS_EACH) - 1;
        size_t position = found->targets[example]++;
        require(position == (size_t)(label % LABELS_EACH));
        require(position == (size_t)parts[BATCH_DECODER_POSITIONS][slot]);
        require(position <= slot % layout.target_length);
        require(parts[BATCH_DECODER_TOKENS][slot] == (position > 0 ? label - 1 : START));
        found->key_sum[example] += (uint64_t)parts[BATCH_DECODER_KEYS][slot];
        size_t seen = 0;
        for (size_t column = 0; column < layout.length; column++) {
            size_t source = slot / layout.target_length * layout.length + column;
            bool is_own = parts[BATCH_TOKENS][source] == (int32_t)example + 1;
            require(is_own == (parts[BATCH_SEGMENTS][source] == segment));
            require(parts[BATCH_KEYS][source] != parts[BATCH_DECODER_KEYS][slot]);
            seen += is_own;
        }
        require(seen == examples_at(packing->examples, example).length);
    }
}

static Found pack_all(const Examples *examples, Layout layout) {
    layout.targets = layout.rows * layout.target_length;
    Error error;
    Packing packings[LAYOUT_KINDS] = {0};
    assert_ok(packings_make(packings, examples, layout, (Layout){0}, &error), error);
    size_t size = batch_offset(layout, BATCH_END);
    Found found = {0};
    for (size_t step = 0; step < packings[LAYOUT_USUAL].micro_steps; step++) {
        int32_t *values = calloc(layout.devices * size, sizeof *values);
        float *weights = calloc(layout.devices * layout.targets, sizeof *weights);
        require(values && weights);
        batch_fill((BatchRequest){&packings[LAYOUT_USUAL], step, 5, -1, START, false}, values,
                   weights);
        for (size_t device = 0; device < layout.devices; device++) {
            scan_device(&packings[LAYOUT_USUAL], values + device * size,
                        weights + device * layout.targets, &found);
        }
        free(values);
        free(weights);
    }
    packings_free(packings);
    return found;
}

static void each_target_lies_beside_its_whole_source(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 150; seed++) {
        Examples examples = random_pairs(seed, 1 + random_bits(seed, 1) % MAX_EXAMPLES,
                                         1 + seed % 50, random_bits(seed, 2) % 200);
        Layout plain = {.devices = 1,
                        .rows = 1,
                        .length = examples.longest,
                        .target_length = examples.most_targets + 1};
        Layout layout = {.devices = 1 + seed % 8,
                         .rows = 1 + seed % 3,
                         .length = plain.length + random_bits(seed, 3) % 90,
                         .target_length = plain.target_length + random_bits(seed, 4) % 90,
                         .packed = true};
        Found found = pack_all(&examples, layout);
        Found unpacked = pack_all(&examples, plain);
        for (size_t i = 0; i < examples_count(&examples); i++) {
            assert_int_equal(found.targets[i], examples_at(&examples, i).target_count);
            assert_int_equal(found.key_sum[i], unpacked.key_sum[i]);
        }
        examples_free(&examples);
    }
}

static double occupancy(size_t percent, Layout *layout) {
    Error error;
    Examples examples = random_pairs(1, 1024, 44, percent);
    Dataset dataset = dataset_of(&examples);
    Sampler *sampler =
        sampler_new(&dataset, (SamplerSettings){ORDER_BALANCED, 1, 32, false}, &error);
    assert_ok(sampler, error);
    Workload workload = {&dataset, sampler, sampler_updates_per_epoch(sampler), 0};
    LayoutRequest request = {.devices = 1,
                             .packed = true,
                             .batch = 32,
                             .length_multiple = 8,
                             .attention_length = 1000,
                             .target_time = 2,
                             .micro_step_time = 100,
                             .split_time = 100};
    LayoutChoice choice;
    assert_ok(layout_choose(&workload, 1, request, &choice, &error), error);
    *layout = choice.layout;
    Examples update = {0};
    Packing packings[LAYOUT_KINDS] = {0};
    size_t slots = 0;
    for (size_t step = 0; step < workload.steps; step++) {
        assert_ok(dataset_draw(&dataset, sampler_update(sampler, step), 0, &update, &error) &&
                      packings_make(packings, &update, *layout, (Layout){0}, &error),
                  error);
        slots += packings[LAYOUT_USUAL].micro_steps * layout_slots(*layout);
    }
    double share = (double)examples_token_count(&examples) / (double)slots;
    packings_free(packings);
    examples_free(&update);
    examples_free(&examples);
    sampler_free(sampler);
    return share;
}

static void chosen_layouts_fill_both_streams(void **state) {
    (void)state;
    Layout layout;
    assert_true(occupancy(20, &layout) > 0.85);
    assert_true(2 * layout.target_length < layout.length);
    assert_true(occupancy(90, &layout) > 0.85);
    assert_true(occupancy(200, &layout) > 0.85);
    assert_true(layout.target_length > layout.length);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_target_lies_beside_its_whole_source),
        cmocka_unit_test(chosen_layouts_fill_both_streams),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
