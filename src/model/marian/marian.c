/* Marian, as in the OPUS-MT models for translation. */
#include <string.h>

#include "base/strings.h"
#include "model/marian/config.h"
#include "model/marian/positions.h"
#include "model/marian/stack.h"

#define ROOT "model."

static const char WORD_TABLE[] = ROOT "shared.weight";
static const char HEAD[] = "lm_head.weight";

/* Files have the word table under any or all of these names. */
static const char *const USES[] = {ROOT "encoder.embed_tokens.weight",
                                   ROOT "decoder.embed_tokens.weight", WORD_TABLE, HEAD};

/* A model that was saved without its head lacks the root. */
static const StoredTensor *find_named(const Weights *weights, const char *name) {
    const StoredTensor *found = weights_find(weights, name);
    return found || !string_starts_with(name, ROOT) ? found
                                                    : weights_find(weights, name + strlen(ROOT));
}

static const StoredTensor *find_stored(const ModelConfig *config, const Weights *weights,
                                       const char *name) {
    (void)config;
    const StoredTensor *found = find_named(weights, name);
    for (size_t i = 0; !found && string_equal(name, WORD_TABLE) && i < COUNT_OF(USES); i++) {
        found = find_named(weights, USES[i]);
    }
    return found;
}

static bool check_positions(const ModelConfig *config, const Weights *weights, Error *error) {
    static const char *const TABLES[] = {ROOT "encoder.embed_positions.weight",
                                         ROOT "decoder.embed_positions.weight"};
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(TABLES); i++) {
        const StoredTensor *table = find_named(weights, TABLES[i]);
        ok = !table || marian_check_positions(table, config->hidden, error);
    }
    return ok;
}

/* Transformers 5 unties each use whose stored values differ. Here only the head may. */
static bool find_tie(const ModelConfig *config, const Weights *weights, bool *ties, Error *error) {
    const StoredTensor *table = find_stored(config, weights, WORD_TABLE);
    for (size_t i = 0; i < COUNT_OF(USES); i++) {
        const StoredTensor *use = find_named(weights, USES[i]);
        *ties = true;
        if (use && use != table && !weights_compare(use, table, ties, error)) {
            return false;
        }
        if (!*ties && USES[i] != HEAD) {
            return FAIL_INPUT(error,
                              "%s: %s differs from %s, and a model with several tables of "
                              "embeddings is not supported",
                              use->path, use->name, table->name);
        }
    }
    return check_positions(config, weights, error);
}

static LayerLists layer_lists(const ModelConfig *config) {
    return (LayerLists){{{"encoder.layers", config->layers},
                         {"decoder.layers", marian_config(config)->decoder_layers}}};
}

static void initialise(const ModelConfig *config, const Parameter *parameter, uint64_t seed,
                       float *values) {
    parameter_initialise(parameter, seed, config->initial_deviation, values);
}

static size_t max_length(const ModelConfig *config) {
    return (size_t)marian_config(config)->positions;
}

static Cost cost(const ModelConfig *config, MicroStep step) {
    ModelConfig decoder = marian_stack_config(config, true);
    StackSize sources = {.layers = config->layers, .length = step.length};
    StackSize targets = {
        .layers = decoder.layers, .length = step.target_length, .source_length = step.length};
    return cost_add(cost_of_stack(config, step, sources), cost_of_stack(&decoder, step, targets));
}

const Family MARIAN_FAMILY = {
    .model_type = "marian",
    .class_prefix = "Marian",
    .name = "Marian",
    .example = "Helsinki-NLP/opus-mt-en-de",
    .embeddings_module = "shared",
    .irregular_classes = {[HEAD_SEQ2SEQ] = "MarianMTModel"},
    .form = FORM_ENCODER_DECODER,
    .own_config_size = sizeof(MarianConfig),
    .read_config = marian_read_config,
    .hash_config = marian_hash_config,
    .complete_saved_config = marian_complete_saved_config,
    .max_length = max_length,
    .body = encoder_decoder_body,
    .heads = {[HEAD_SEQ2SEQ] = marian_logits},
    .stacks = &MARIAN_STACKS,
    .cost = cost,
    .find_stored = find_stored,
    .find_tie = find_tie,
    .layer_lists = layer_lists,
    .initialise = initialise,
};
