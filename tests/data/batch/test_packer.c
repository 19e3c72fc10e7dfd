/* Packing, seen through the batches that the devices get, and the choice of a layout. */
#include <stdlib.h>

#include "base/random.h"
#include "data/batch/batch.h"
#include "data/batch/layout.h"
#include "data/batch/random_examples.h"
#include "support/support.h"

enum { MAX_EXAMPLES = 100 };

/* What the batches held of each example. */
typedef struct {
    size_t tokens[MAX_EXAMPLES];
    size_t targets[MAX_EXAMPLES];
    size_t second_tokens[MAX_EXAMPLES];
    uint64_t key_sum[MAX_EXAMPLES];
} Found;

static void scan_device(const int32_t *values, const float *floats, Layout layout, Found *found) {
    const int32_t *tokens = values + batch_offset(layout, BATCH_TOKENS);
    const int32_t *positions = values + batch_offset(layout, BATCH_POSITIONS);
    const int32_t *segments = values + batch_offset(layout, BATCH_SEGMENTS);
    for (size_t slot = 0; slot < layout.rows * layout.length; slot++) {
        size_t row_start = slot - slot % layout.length;
        for (size_t other = row_start; other < slot; other++) {
            require((segments[other] == segments[slot]) == (tokens[other] == tokens[slot]));
        }
        if (tokens[slot] > 0) {
            size_t example = (size_t)tokens[slot] - 1;
            require((size_t)positions[slot] == found->tokens[example]++);
            require((size_t)positions[slot] <= slot - row_start);
            require(layout.packed || (size_t)positions[slot] == slot - row_start);
            found->second_tokens[example] +=
                (size_t)values[batch_offset(layout, BATCH_TYPES) + slot];
            found->key_sum[example] += (uint64_t)values[batch_offset(layout, BATCH_KEYS) + slot];
        }
    }
    for (size_t target = 0; target < layout.targets; target++) {
        int32_t slot = values[batch_offset(layout, BATCH_TARGET_SLOTS) + target];
        int32_t label = values[batch_offset(layout, BATCH_LABELS) + target];
        require(slot >= 0 && (size_t)slot < layout.rows * layout.length);
        if (floats[target] > 0) {
            require(positions[slot] == label && floats[layout.targets + target] == (float)label);
            found->targets[tokens[slot] - 1]++;
        }
    }
}

static Found pack_all(const Examples *examples, Layout layout, size_t epoch) {
    layout.value_width = 1;
    Error error;
    Packing packings[LAYOUT_KINDS] = {0};
    assert_ok(packings_make(packings, examples, layout, (Layout){0}, &error), error);
    size_t size = batch_offset(layout, BATCH_END);
    Found found = {0};
    for (size_t step = 0; step < packings[LAYOUT_USUAL].micro_steps; step++) {
        int32_t *values = calloc(layout.devices * size, sizeof *values);
        float *floats = calloc(layout.devices * batch_float_count(layout), sizeof *floats);
        require(values && floats);
        batch_fill((BatchRequest){&packings[LAYOUT_USUAL], step, dataset_epoch_key(42, epoch), -1,
                                  0, false},
                   values, floats);
        for (size_t device = 0; device < layout.devices; device++) {
            scan_device(values + device * size, floats + device * batch_float_count(layout), layout,
                        &found);
        }
        free(values);
        free(floats);
    }
    packings_free(packings);
    return found;
}

static void every_token_arrives_once_with_its_own_key(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 200; seed++) {
        Examples examples =
            random_examples(seed, 1 + random_bits(seed, 1) % MAX_EXAMPLES, 1 + seed);
        Layout layout = {.devices = 1 + seed % 8,
                         .rows = 1 + seed % 3,
                         .length = examples.longest + random_bits(seed, 2) % 70,
                         .targets = examples.most_targets + 1 + random_bits(seed, 3) % 90,
                         .packed = seed % 5 != 0};
        Layout plain = {1, 1, examples.longest, examples.longest, false, 1, 0};
        Found found = pack_all(&examples, layout, 0);
        Found unpacked = pack_all(&examples, plain, 0);
        Found next_epoch = pack_all(&examples, layout, 1);
        for (size_t i = 0; i < examples_count(&examples); i++) {
            assert_int_equal(found.tokens[i], examples_at(&examples, i).length);
            assert_int_equal(found.targets[i], examples_at(&examples, i).target_count);
            size_t length = examples_at(&examples, i).length;
            assert_int_equal(found.second_tokens[i], length > 1 ? length - length / 2 : 0);
            assert_int_equal(found.key_sum[i], unpacked.key_sum[i]);
            assert_int_not_equal(found.key_sum[i], next_epoch.key_sum[i]);
        }
        examples_free(&examples);
    }
}

static void an_example_that_cannot_fit_is_an_error(void **state) {
    (void)state;
    Examples examples = random_examples(3, 1, 200);
    Error error;
    Packing packings[LAYOUT_KINDS] = {0};
    Layout layout = {1, 4, examples.longest - 1, 500, true, 1, 0};
    assert_false(packings_make(packings, &examples, layout, (Layout){0}, &error));
    assert_contains(error.message, "does not fit");
    packings_free(packings);
    examples_free(&examples);
}

/* Real tokens for each slot, over an epoch in the layout that is chosen for it. */
static double occupancy(const Examples *examples, size_t global_batch, LayoutRequest request,
                        LayoutChoice *choice) {
    Error error;
    Dataset dataset = dataset_of(examples);
    Examples update = {0};
    Sampler *sampler =
        sampler_new(&dataset, (SamplerSettings){ORDER_BALANCED, 1, global_batch, false}, &error);
    assert_ok(sampler, error);
    Workload workload = {&dataset, sampler, sampler_updates_per_epoch(sampler), 0};
    assert_ok(layout_choose(&workload, 1, request, choice, &error), error);
    Layout layout = choice->layout;
    Packing packings[LAYOUT_KINDS] = {0};
    size_t slots = 0;
    for (size_t step = 0; step < workload.steps; step++) {
        assert_ok(dataset_draw(&dataset, sampler_update(sampler, step), 0, &update, &error) &&
                      packings_make(packings, &update, layout, (Layout){0}, &error),
                  error);
        slots += packings[LAYOUT_USUAL].micro_steps * layout.devices * layout.rows * layout.length;
    }
    packings_free(packings);
    examples_free(&update);
    sampler_free(sampler);
    return (double)examples_token_count(examples) / (double)slots;
}

static void chosen_layouts_are_full_and_within_the_users_batch(void **state) {
    (void)state;
    Examples examples = random_examples(4, 4096, 120);
    LayoutRequest request = {.devices = 1,
                             .packed = true,
                             .batch = 16,
                             .length_multiple = 8,
                             .attention_length = 1500,
                             .micro_step_time = 60,
                             .split_time = 60,
                             .program_time = 4000};
    LayoutChoice choice;
    assert_true(occupancy(&examples, 16, request, &choice) > 0.9);
    assert_true(choice.single_share > 0.99);
    assert_true(choice.layout.targets < choice.layout.rows * choice.layout.length);

    request.batch = 2; /* accumulated 32 times */
    assert_true(occupancy(&examples, 64, request, &choice) > 0.9);
    assert_true(choice.layout.rows * choice.layout.length <= (size_t)2 * 120);

    request.devices = 8;
    request.batch = 64;
    request.length_multiple = 128;
    assert_true(occupancy(&examples, 512, request, &choice) > 0.9);
    assert_int_equal(choice.layout.length % 128, 0);

    request.packed = false;
    assert_true(occupancy(&examples, 512, request, &choice) < 0.3);
    assert_int_equal(choice.layout.rows, 64);
    examples_free(&examples);
}

static void a_chooser_answers_alike_whatever_it_was_asked_before(void **state) {
    (void)state;
    Error error;
    Examples examples = random_examples(4, 1 << 16, 40);
    Dataset dataset = dataset_of(&examples);
    Sampler *sampler =
        sampler_new(&dataset, (SamplerSettings){ORDER_RANDOM, 1, 1 << 16, false}, &error);
    assert_ok(sampler, error);
    Workload workload = {&dataset, sampler, 1, 0};
    LayoutChooser *chooser = layout_chooser_new(&workload, 1, &error);
    assert_ok(chooser, error);
    LayoutRequest request = {.devices = 1,
                             .packed = true,
                             .batch = 1 << 16,
                             .length_multiple = 8,
                             .attention_length = 1500,
                             .micro_step_time = 60};
    for (request.slots_cap = 1 << 21; request.slots_cap >= 64; request.slots_cap /= 32) {
        LayoutChoice fresh;
        LayoutChoice again;
        assert_ok(layout_choose(&workload, 1, request, &fresh, &error) &&
                      layout_chooser_run(chooser, request, &again, &error),
                  error);
        assert_int_equal(again.layout.rows, fresh.layout.rows);
        assert_int_equal(again.layout.length, fresh.layout.length);
        assert_int_equal(again.layout.targets, fresh.layout.targets);
        assert_true(again.time == fresh.time && layout_slots(again.layout) <= request.slots_cap);
    }
    layout_chooser_free(chooser);
    sampler_free(sampler);
    examples_free(&examples);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_token_arrives_once_with_its_own_key),
        cmocka_unit_test(an_example_that_cannot_fit_is_an_error),
        cmocka_unit_test(chosen_layouts_are_full_and_within_the_users_batch),
        cmocka_unit_test(a_chooser_answers_alike_whatever_it_was_asked_before),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
