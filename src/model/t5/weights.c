#include "model/t5/weights.h"

#include <math.h>
#include <string.h>

#include "base/strings.h"

static const char WORD_TABLE[] = "shared.weight";
static const char HEAD[] = "lm_head.weight";

const StoredTensor *t5_find_stored(const ModelConfig *config, const Weights *weights,
                                   const char *name) {
    (void)config;
    static const char *const USES[] = {"encoder.embed_tokens.weight", "decoder.embed_tokens.weight",
                                       HEAD};
    const StoredTensor *found = weights_find(weights, name);
    for (size_t i = 0; !found && string_equal(name, WORD_TABLE) && i < COUNT_OF(USES); i++) {
        found = weights_find(weights, USES[i]);
    }
    return found;
}

bool t5_find_tie(const ModelConfig *config, const Weights *weights, bool *ties, Error *error) {
    const StoredTensor *head = weights_find(weights, HEAD);
    const StoredTensor *table = t5_find_stored(config, weights, WORD_TABLE);
    *ties = !head || head == table;
    return *ties || !config->ties_decoder || weights_compare(head, table, ties, error);
}

LayerLists t5_layer_lists(const ModelConfig *config) {
    return (LayerLists){
        {{"encoder.block", config->layers}, {"decoder.block", t5_config(config)->decoder_layers}}};
}

static double initial_deviation(const ModelConfig *config, const char *name) {
    const struct {
        const char *ending;
        int64_t fan_in;
    } RULES[] = {{WORD_TABLE, 1},
                 {HEAD, 1},
                 {".q.weight", config->hidden * t5_config(config)->head_size},
                 {".o.weight", config->heads * t5_config(config)->head_size},
                 {".wo.weight", config->intermediate},
                 {"", config->hidden}};
    size_t rule = 0;
    while (rule + 1 < COUNT_OF(RULES) && !string_ends_with(name, RULES[rule].ending)) {
        rule++;
    }
    return config->initial_deviation / sqrt((double)RULES[rule].fan_in);
}

void t5_initialise(const ModelConfig *config, const Parameter *parameter, uint64_t seed,
                   float *values) {
    parameter_initialise(parameter, seed, initial_deviation(config, parameter->name), values);
}
