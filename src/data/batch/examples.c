#include "data/batch/examples.h"

#include "base/sizes.h"

typedef struct {
    size_t id;
    size_t second_start;
    size_t token_end;
    size_t target_end;
} Entry;

bool examples_add(Examples *examples, Example example, Error *error) {
    bytes_append(&examples->tokens, example.tokens, example.length * sizeof(int32_t));
    bytes_append(&examples->targets, example.targets, example.target_count * sizeof(Target));
    bytes_append(&examples->values, example.values,
                 example.target_count * examples->value_width * sizeof(float));
    Entry entry = {example.id, example.second_start, BYTES_COUNT(&examples->tokens, int32_t),
                   examples_target_count(examples)};
    BYTES_PUSH(&examples->entries, Entry, entry);
    examples->longest = larger(examples->longest, example.length);
    examples->most_targets = larger(examples->most_targets, example.target_count);
    if (examples->tokens.failed || examples->targets.failed || examples->values.failed ||
        examples->entries.failed) {
        return FAIL_MEMORY(error);
    }
    return true;
}

void examples_clear(Examples *examples) {
    bytes_truncate(&examples->tokens, 0);
    bytes_truncate(&examples->targets, 0);
    bytes_truncate(&examples->values, 0);
    bytes_truncate(&examples->entries, 0);
    examples->longest = 0;
    examples->most_targets = 0;
}

void examples_free(Examples *examples) {
    bytes_free(&examples->tokens);
    bytes_free(&examples->targets);
    bytes_free(&examples->values);
    bytes_free(&examples->entries);
}

size_t examples_count(const Examples *examples) {
    return BYTES_COUNT(&examples->entries, Entry);
}

size_t examples_token_count(const Examples *examples) {
    return BYTES_COUNT(&examples->tokens, int32_t) +
           (examples->two_streams ? examples_target_count(examples) : 0);
}

size_t examples_target_count(const Examples *examples) {
    return BYTES_COUNT(&examples->targets, Target);
}

double examples_weight(const Examples *examples) {
    double weight = 0;
    for (size_t i = 0; i < examples_target_count(examples); i++) {
        weight += BYTES_ITEMS(&examples->targets, Target)[i].weight;
    }
    return weight;
}

Example examples_at(const Examples *examples, size_t index) {
    const Entry *entries = BYTES_ITEMS(&examples->entries, Entry);
    Entry before = index > 0 ? entries[index - 1] : (Entry){0};
    Target *targets = BYTES_ITEMS(&examples->targets, Target);
    const float *values = BYTES_ITEMS(&examples->values, float);
    return (Example){.id = entries[index].id,
                     .tokens = BYTES_ITEMS(&examples->tokens, int32_t) + before.token_end,
                     .length = entries[index].token_end - before.token_end,
                     .second_start = entries[index].second_start,
                     .targets = targets ? targets + before.target_end : NULL,
                     .target_count = targets ? entries[index].target_end - before.target_end : 0,
                     .values = values ? values + before.target_end * examples->value_width : NULL,
                     .first_target = before.target_end};
}
