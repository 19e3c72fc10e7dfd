#include "task/mlm/masks.h"

#include <math.h>

#include "base/random.h"

enum { DRAW_CHOICE, DRAW_FATE, DRAW_TOKEN };

size_t masking_most(const TaskSetup *setup, size_t length) {
    double mean = setup->options->mlm_probability * (double)length;
    return (size_t)fmin((double)length,
                        ceil(mean + (setup->options->whole_word_mask ? 7 : 5) * sqrt(mean)) + 2);
}

Masking masking_start(const TaskSetup *setup, uint64_t epoch_key, size_t index, size_t length) {
    return (Masking){.setup = setup,
                     .key = random_bits(random_named(epoch_key, "masks"), index),
                     .most = masking_most(setup, length)};
}

static int32_t hide(const TaskSetup *setup, int32_t id, uint64_t key) {
    double fate = random_uniform(key, DRAW_FATE);
    if (fate < setup->options->mask_replace_prob) {
        return tokenizer_mask_id(setup->tokenizer);
    }
    if (fate < setup->options->mask_replace_prob + setup->options->random_replace_prob) {
        return (int32_t)(random_bits(key, DRAW_TOKEN) % (uint64_t)tokenizer_size(setup->tokenizer));
    }
    return id;
}

/* How many tokens, from the first of `ids`, are chosen together. */
static size_t unit_size(const TaskSetup *setup, const int32_t *ids, size_t count) {
    size_t size = 1;
    while (setup->options->whole_word_mask && size < count &&
           tokenizer_continues_word(setup->tokenizer, ids[size])) {
        size++;
    }
    return size;
}

void masking_add(Masking *masking, const int32_t *ids, size_t count, bool maskable) {
    const TaskSetup *setup = masking->setup;
    size_t start = BYTES_COUNT(&masking->tokens, int32_t);
    bytes_append(&masking->tokens, ids, count * sizeof *ids);
    for (size_t first = 0, size = 0; maskable && !masking->tokens.failed && first < count;
         first += size) {
        size = unit_size(setup, ids + first, count - first);
        bool chosen = random_uniform(random_bits(masking->key, start + first), DRAW_CHOICE) <
                          setup->options->mlm_probability &&
                      BYTES_COUNT(&masking->targets, Target) + size <= masking->most;
        for (size_t i = first; chosen && i < first + size; i++) {
            Target target = {(int32_t)(start + i), ids[i], 1};
            BYTES_PUSH(&masking->targets, Target, target);
            int32_t *token = BYTES_ITEMS(&masking->tokens, int32_t) + start + i;
            *token = hide(setup, ids[i], random_bits(masking->key, start + i));
        }
    }
}

bool masking_finish(Masking *masking, size_t id, Examples *into, Error *error) {
    Example example = {.id = id,
                       .tokens = BYTES_ITEMS(&masking->tokens, int32_t),
                       .length = BYTES_COUNT(&masking->tokens, int32_t),
                       .second_start = masking->second_start,
                       .targets = BYTES_ITEMS(&masking->targets, Target),
                       .target_count = BYTES_COUNT(&masking->targets, Target)};
    bool ok = masking->tokens.failed || masking->targets.failed
                  ? FAIL_MEMORY(error)
                  : examples_add(into, example, error);
    bytes_free(&masking->tokens);
    bytes_free(&masking->targets);
    return ok;
}
