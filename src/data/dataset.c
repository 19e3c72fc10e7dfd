#include "data/dataset.h"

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
    return (Dataset){examples_count(examples),
                     examples->longest,
                     examples->most_targets,
                     examples->value_width,
                     examples,
                     stored_length,
                     stored_draw,
                     examples->two_streams,
                     BYTES_COUNT(&examples->tokens, int32_t)};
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

size_t dataset_token_count(const Dataset *dataset, Selection selection) {
    size_t count = 0;
    for (size_t i = 0; i < selection.count; i++) {
        count += dataset->length(dataset->source, selection.indexes[i]);
    }
    return count;
}
