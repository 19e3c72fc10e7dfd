#include "data/batch/dataset.h"

#include "base/random.h"

static size_t stored_length(const void *source, size_t index) {
    const Examples *examples = source;
    Example example = examples_at(examples, index);
    return example.length + (examples->two_streams ? example.target_count : 0);
}

static bool stored_draw(const void *source, size_t index, uint64_t epoch_key, Examples *into,
                        Error *error) {
    (void)epoch_key;
    Example example = examples_at(source, index);
    example.id = index;
    return examples_add(into, example, error);
}

Dataset dataset_of(const Examples *examples) {
    return (Dataset){.count = examples_count(examples),
                     .longest = examples->longest,
                     .most_targets = examples->most_targets,
                     .value_width = examples->value_width,
                     .source = examples,
                     .length = stored_length,
                     .draw = stored_draw,
                     .two_streams = examples->two_streams};
}

size_t dataset_example_count(const Dataset *dataset) {
    return dataset->largest_group > 0 ? dataset->grouped_examples : dataset->count;
}

uint64_t dataset_epoch_key(uint64_t seed, size_t epoch) {
    return random_bits(random_bits(seed, RANDOM_TOKENS), epoch);
}

bool dataset_draw(const Dataset *dataset, Selection selection, uint64_t epoch_key, Examples *into,
                  Error *error) {
    examples_clear(into);
    into->value_width = dataset->value_width;
    into->two_streams = dataset->two_streams;
    bool ok = true;
    for (size_t i = 0; ok && i < selection.count; i++) {
        ok = dataset->draw(dataset->source, selection.indexes[i], epoch_key, into, error);
    }
    return ok;
}

size_t dataset_source_length(const Dataset *dataset, Example example) {
    return dataset->two_streams || example.target_count == 0
               ? example.length
               : (size_t)example.targets[0].position + 1;
}

size_t dataset_token_count(const Dataset *dataset, Selection selection) {
    size_t count = 0;
    for (size_t i = 0; i < selection.count; i++) {
        count += dataset->length(dataset->source, selection.indexes[i]);
    }
    return count;
}

static void hash_example(Hash *hash, Example example, size_t value_width) {
    const uint64_t sizes[] = {example.length, example.second_start, example.target_count};
    hash_add(hash, sizes, sizeof sizes);
    hash_add(hash, example.tokens, example.length * sizeof *example.tokens);
    for (size_t i = 0; i < example.target_count; i++) {
        const Target *target = &example.targets[i];
        hash_add(hash, (int32_t[]){target->position, target->label}, 2 * sizeof(int32_t));
        hash_add(hash, &target->weight, sizeof target->weight);
    }
    hash_add(hash, example.values, example.target_count * value_width * sizeof *example.values);
}

bool dataset_digest(const Dataset *dataset, Digest *digest, Error *error) {
    Hash hash = hash_start(HASH_XXH3);
    hash_add(&hash, &(uint64_t){dataset->count}, sizeof(uint64_t));
    for (size_t i = 0; i < COUNT_OF(dataset->content); i++) {
        hash_add(&hash, dataset->content[i], dataset->content_sizes[i]);
    }
    Examples drawn = {0};
    bool ok = true;
    for (size_t i = 0; ok && !dataset->content[0] && i < dataset->count; i++) {
        ok = dataset_draw(dataset, (Selection){&i, 1}, 0, &drawn, error);
        for (size_t j = 0; ok && j < examples_count(&drawn); j++) {
            hash_example(&hash, examples_at(&drawn, j), dataset->value_width);
        }
    }
    examples_free(&drawn);
    return hash_finish_after(ok, &hash, digest, error);
}
