#include "data/examples.h"

/* Where an example's items end. */
typedef struct {
    size_t token;
    size_t target;
} End;

bool examples_add(Examples *examples, Example example, Error *error) {
    bytes_append(&examples->tokens, example.tokens, example.length * sizeof(int32_t));
    bytes_append(&examples->targets, example.targets, example.target_count * sizeof(Target));
    End end = {examples_token_count(examples), examples_target_count(examples)};
    BYTES_PUSH(&examples->ends, End, end);
    if (example.length > examples->longest) {
        examples->longest = example.length;
    }
    if (example.target_count > examples->most_targets) {
        examples->most_targets = example.target_count;
    }
    if (examples->tokens.failed || examples->targets.failed || examples->ends.failed) {
        return FAIL_MEMORY(error);
    }
    return true;
}

void examples_free(Examples *examples) {
    bytes_free(&examples->tokens);
    bytes_free(&examples->targets);
    bytes_free(&examples->ends);
}

size_t examples_count(const Examples *examples) {
    return BYTES_COUNT(&examples->ends, End);
}

size_t examples_token_count(const Examples *examples) {
    return BYTES_COUNT(&examples->tokens, int32_t);
}

size_t examples_target_count(const Examples *examples) {
    return BYTES_COUNT(&examples->targets, Target);
}

Example examples_at(const Examples *examples, size_t index) {
    const End *ends = BYTES_ITEMS(&examples->ends, End);
    End start = index > 0 ? ends[index - 1] : (End){0};
    Target *targets = BYTES_ITEMS(&examples->targets, Target);
    return (Example){.tokens = BYTES_ITEMS(&examples->tokens, int32_t) + start.token,
                     .length = ends[index].token - start.token,
                     .targets = targets ? targets + start.target : NULL,
                     .target_count = targets ? ends[index].target - start.target : 0,
                     .first_target = start.target};
}

size_t selection_label_count(Selection selection) {
    size_t count = 0;
    for (size_t i = 0; i < selection.count; i++) {
        Example example = examples_at(selection.examples, selection.indexes[i]);
        for (size_t target = 0; target < example.target_count; target++) {
            count += example.targets[target].label != NO_LABEL;
        }
    }
    return count;
}

size_t selection_token_count(Selection selection) {
    size_t count = 0;
    for (size_t i = 0; i < selection.count; i++) {
        count += examples_at(selection.examples, selection.indexes[i]).length;
    }
    return count;
}
