#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "data/batch/random_examples.h"
#include "data/batch/sampler.h"
#include "support/support.h"

static Sampler *sampler_of(const Dataset *examples, SamplerSettings settings) {
    Error error;
    Sampler *sampler = sampler_new(examples, settings, &error);
    assert_ok(sampler, error);
    return sampler;
}

static void check_epoch(const Examples *examples, SamplerSettings settings, size_t epoch) {
    size_t count = examples_count(examples);
    Dataset dataset = dataset_of(examples);
    Sampler *sampler = sampler_of(&dataset, settings);
    size_t updates = sampler_updates_per_epoch(sampler);
    bool *seen = calloc(count, sizeof *seen);
    require(seen);
    size_t total = 0;
    for (size_t i = 0; i < updates; i++) {
        Selection update = sampler_update(sampler, epoch * updates + i);
        assert_true(update.count == settings.batch || (i == updates - 1 && update.count > 0));
        for (size_t item = 0; item < update.count; item++, total++) {
            require(update.indexes[item] < count && !seen[update.indexes[item]]);
            assert_true(settings.order != ORDER_SEQUENTIAL || update.indexes[item] == total);
            seen[update.indexes[item]] = true;
        }
    }
    assert_int_equal(total, settings.drop_last ? count - count % settings.batch : count);
    free(seen);
    sampler_free(sampler);
}

static void each_example_comes_once_an_epoch(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 120; seed++) {
        size_t count = 1 + random_bits(seed, 1) % (seed % 20 == 0 ? 40000 : 200);
        Examples examples = random_examples(seed, count, 40);
        check_epoch(&examples,
                    (SamplerSettings){(Order)(seed % 3), seed, 1 + random_bits(seed, 2) % 33,
                                      seed % 7 == 0},
                    seed % 4);
        examples_free(&examples);
    }
}

static double fullest_over_mean(const Examples *examples, Order order, size_t batch) {
    Dataset dataset = dataset_of(examples);
    Sampler *sampler = sampler_of(&dataset, (SamplerSettings){order, 42, batch, false});
    size_t fullest = 0;
    for (size_t step = 0; step < 2 * sampler_updates_per_epoch(sampler); step++) {
        size_t tokens = dataset_token_count(&dataset, sampler_update(sampler, step));
        fullest = tokens > fullest ? tokens : fullest;
    }
    sampler_free(sampler);
    return (double)(fullest * examples_count(examples)) /
           (double)(examples_token_count(examples) * batch);
}

static void balancing_evens_out_the_tokens(void **state) {
    (void)state;
    Examples examples = random_examples(1, 3001, 120);
    assert_true(fullest_over_mean(&examples, ORDER_RANDOM, 16) > 1.3);
    assert_true(fullest_over_mean(&examples, ORDER_BALANCED, 16) < 1.02);
    assert_true(fullest_over_mean(&examples, ORDER_BALANCED, 8) < 1.03);
    assert_true(fullest_over_mean(&examples, ORDER_BALANCED, 128) < 1.02);
    examples_free(&examples);
}

static size_t shared_examples(Selection a, Selection b) {
    size_t shared = 0;
    for (size_t i = 0; i < a.count; i++) {
        for (size_t j = 0; j < b.count; j++) {
            shared += a.indexes[i] == b.indexes[j];
        }
    }
    return shared;
}

static void an_update_depends_on_seed_and_step_alone(void **state) {
    (void)state;
    Examples examples = random_examples(2, 20000, 60);
    SamplerSettings settings = {ORDER_BALANCED, 7, 16, false};
    Dataset dataset = dataset_of(&examples);
    Sampler *walking = sampler_of(&dataset, settings);
    Sampler *seeking = sampler_of(&dataset, settings);
    settings.seed++;
    Sampler *reseeded = sampler_of(&dataset, settings);
    size_t step = sampler_updates_per_epoch(walking) + 900;
    for (size_t i = 0; i < step; i++) {
        sampler_update(walking, i);
    }
    Selection update = sampler_update(walking, step);
    assert_memory_equal(update.indexes, sampler_update(seeking, step).indexes, 16 * sizeof(size_t));
    assert_true(shared_examples(update, sampler_update(seeking, 900)) < 3);
    assert_true(shared_examples(update, sampler_update(reseeded, step)) < 3);
    sampler_free(walking);
    sampler_free(seeking);
    sampler_free(reseeded);
    examples_free(&examples);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_example_comes_once_an_epoch),
        cmocka_unit_test(balancing_evens_out_the_tokens),
        cmocka_unit_test(an_update_depends_on_seed_and_step_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
