/* The second layout: when it is chosen, and which examples it gets. */
#include <stdlib.h>

#include "base/random.h"
#include "data/batch/layout.h"
#include "support/support.h"

enum { SHORT = 40, LONG = 4000, BATCH = 32 };

static const LayoutRequest REQUEST = {.devices = 1,
                                      .packed = true,
                                      .batch = BATCH,
                                      .length_multiple = 8,
                                      .attention_length = 1500,
                                      .target_time = 1,
                                      .micro_step_time = 60,
                                      .split_time = 60,
                                      .program_time = 4000,
                                      .long_shape_time = 4000,
                                      .outlier_length = OUTLIERS_BY_TIME};

static void add(Examples *examples, size_t length, size_t target_count) {
    static int32_t tokens[LONG];
    static Target targets[LONG];
    Example example = {
        .tokens = tokens, .length = length, .targets = targets, .target_count = target_count};
    Error error;
    assert_ok(examples_add(examples, example, &error), error);
}

static Examples short_examples(size_t count, bool two_streams) {
    Examples examples = {.two_streams = two_streams};
    for (size_t i = 0; i < count; i++) {
        add(&examples, 1 + random_bits(1, i) % SHORT,
            two_streams ? 1 + random_bits(2, i) % SHORT : 1);
    }
    return examples;
}

/* For one epoch. */
static LayoutChoice choose(const Examples *examples, LayoutRequest request) {
    Error error;
    Dataset dataset = dataset_of(examples);
    SamplerSettings settings = {ORDER_RANDOM, 1, request.batch * request.devices, false};
    Sampler *sampler = sampler_new(&dataset, settings, &error);
    assert_ok(sampler, error);
    Workload workload = {&dataset, sampler, sampler_updates_per_epoch(sampler), 0};
    LayoutChoice choice;
    assert_ok(layout_choose(&workload, 1, request, &choice, &error), error);
    sampler_free(sampler);
    return choice;
}

static void one_outlier_costs_about_what_it_would_alone(void **state) {
    (void)state;
    for (int packed = 0; packed <= 1; packed++) {
        LayoutRequest request = REQUEST;
        request.packed = packed;
        Examples examples = short_examples(2000, false);
        Examples outlier = {0};
        add(&outlier, LONG, 1);
        LayoutChoice without = choose(&examples, request);
        assert_int_equal(without.long_layout.rows, 0);
        add(&examples, LONG, 1);
        LayoutChoice choice = choose(&examples, request);
        assert_true(choice.layout.length < 512);
        assert_int_equal(choice.long_layout.rows, 1);
        assert_int_equal(choice.long_layout.length, LONG);
        assert_true(choice.time < 1.2 * (without.time + choose(&outlier, request).time));
        request.outlier_length = 0;
        assert_true(choose(&examples, request).time > 10 * choice.time);
        examples_free(&examples);
        examples_free(&outlier);
    }
}

static void a_second_shape_must_pay_for_its_compiling(void **state) {
    (void)state;
    Examples examples = short_examples(2000, false);
    add(&examples, LONG, 1);
    LayoutRequest request = REQUEST;
    request.long_shape_time = 1e7;
    assert_int_equal(choose(&examples, request).long_layout.rows, 0);
    request.outlier_length = 100;
    LayoutChoice given = choose(&examples, request);
    assert_int_equal(given.layout.length, 104);
    assert_int_equal(given.long_layout.length, LONG);
    request.outlier_length = LONG;
    assert_int_equal(choose(&examples, request).long_layout.rows, 0);
    examples_free(&examples);
}

static void common_examples_stay_below_the_threshold(void **state) {
    (void)state;
    Examples examples = short_examples(2000, false);
    for (size_t i = 0; i < 100; i++) {
        add(&examples, 200 + i, 1);
    }
    add(&examples, LONG, 1);
    LayoutChoice choice = choose(&examples, REQUEST);
    assert_in_range(choice.layout.length, 299, 1000);
    examples_free(&examples);
}

static void an_outlier_that_was_not_sampled_has_its_layout(void **state) {
    (void)state;
    Examples examples = short_examples(400000, false);
    add(&examples, LONG, 600);
    LayoutChoice choice = choose(&examples, REQUEST);
    assert_true(choice.long_micro_steps == 0 && !choice.saw_all);
    assert_true(choice.layout.length < 512 && choice.layout.targets < 600);
    assert_true(layout_holds(choice.long_layout, examples_at(&examples, 400000)));
    examples_free(&examples);
}

static void either_stream_makes_an_outlier(void **state) {
    (void)state;
    for (int in_target = 0; in_target <= 1; in_target++) {
        Examples examples = short_examples(2000, true);
        add(&examples, in_target ? 5 : LONG, in_target ? LONG : 5);
        LayoutChoice choice = choose(&examples, REQUEST);
        assert_true(choice.layout.length <= 512 && choice.layout.target_length <= 512);
        assert_int_equal(choice.long_layout.length, in_target ? SHORT : LONG);
        assert_int_equal(choice.long_layout.target_length, in_target ? LONG : SHORT);
        examples_free(&examples);
    }
}

static void each_example_is_placed_once_in_the_first_layout_that_holds_it(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 60; seed++) {
        size_t count = 1 + random_bits(seed, 0) % 150;
        Examples examples = short_examples(count, seed % 2);
        for (uint64_t i = 1; i <= seed % 5; i++, count++) {
            size_t length = 1 + random_bits(seed, i) % 900;
            add(&examples, length, 1 + random_bits(seed, 10 + i) % (seed % 2 ? 900 : length));
        }
        LayoutRequest request = REQUEST;
        request.devices = 1 + seed % 4;
        request.packed = seed % 3;
        request.program_time = request.long_shape_time = 0;
        request.slots_cap = seed % 7 ? 0 : 100;
        request.outlier_length = seed % 4 ? OUTLIERS_BY_TIME : 1 + seed;
        LayoutChoice choice = choose(&examples, request);
        Packing packings[LAYOUT_KINDS] = {0};
        Error error;
        assert_ok(packings_make(packings, &examples, choice.layout, choice.long_layout, &error),
                  error);
        bool *seen = calloc(count, sizeof *seen);
        require(seen && packings[LAYOUT_USUAL].count + packings[LAYOUT_LONG].count == count);
        for (LayoutKind kind = 0; kind < LAYOUT_KINDS; kind++) {
            Layout layout = packings[kind].layout;
            require(layout.rows <= 1 || !request.slots_cap ||
                    layout_slots(layout) <= request.slots_cap);
            for (size_t i = 0; i < packings[kind].count; i++) {
                Placement place = packings[kind].placements[i];
                Example example = examples_at(&examples, place.example);
                require(!seen[place.example]);
                seen[place.example] = true;
                require(layout_holds(choice.layout, example) == (kind == LAYOUT_USUAL));
                require(place.slot % layout.length + example.length <= layout.length);
                require(place.target + example.target_count <= layout.targets);
            }
        }
        free(seen);
        packings_free(packings);
        examples_free(&examples);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_outlier_costs_about_what_it_would_alone),
        cmocka_unit_test(a_second_shape_must_pay_for_its_compiling),
        cmocka_unit_test(common_examples_stay_below_the_threshold),
        cmocka_unit_test(an_outlier_that_was_not_sampled_has_its_layout),
        cmocka_unit_test(either_stream_makes_an_outlier),
        cmocka_unit_test(each_example_is_placed_once_in_the_first_layout_that_holds_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
