#include "model/bert/weights.h"

#include <string.h>

#include "base/strings.h"
#include "model/bert/config.h"

static const char WORD_TABLE[] = ".word_embeddings.weight";

/* Files from TensorFlow's time call a norm's weight and bias gamma and beta. */
static const StoredTensor *find_spelled(const Weights *weights, const char *name) {
    static const char *const RENAMED[][2] = {{"LayerNorm.weight", "LayerNorm.gamma"},
                                             {"LayerNorm.bias", "LayerNorm.beta"}};
    const StoredTensor *found = weights_find(weights, name);
    for (size_t i = 0; !found && i < COUNT_OF(RENAMED); i++) {
        if (string_ends_with(name, RENAMED[i][0])) {
            char old[512];
            snprintf(old, sizeof old, "%.*s%s", (int)(strlen(name) - strlen(RENAMED[i][0])), name,
                     RENAMED[i][1]);
            found = weights_find(weights, old);
        }
    }
    return found;
}

/* A tied tensor may be stored under the name of either use. Returns false if it has no other. */
static bool other_name(const ModelConfig *config, const char *name, Path *other) {
    const MaskedHeadNames *head = bert_config(config)->masked_head;
    Error ignored;
    Path biases[2];
    if (config->ties_decoder && string_ends_with(name, WORD_TABLE)) {
        return path_format(other, &ignored, "%s.weight", head->decoder);
    }
    if (!path_format(&biases[0], &ignored, "%s.bias", head->decoder) ||
        !path_format(&biases[1], &ignored, "%s.bias", head->tied_bias)) {
        return false;
    }
    bool is_first = string_equal(name, biases[0].text);
    *other = biases[is_first];
    return is_first || string_equal(name, biases[1].text);
}

const StoredTensor *bert_find_stored(const ModelConfig *config, const Weights *weights,
                                     const char *name) {
    const char *root = bert_variant(config)->root;
    const StoredTensor *found = find_spelled(weights, name);
    /* A body that was saved on its own lacks the root module in its names. */
    if (!found && string_starts_with(name, root) && name[strlen(root)] == '.') {
        found = find_spelled(weights, name + strlen(root) + 1);
    }
    Path other;
    return !found && other_name(config, name, &other) ? weights_find(weights, other.text) : found;
}

LayerLists bert_layer_lists(const ModelConfig *config) {
    return (LayerLists){{{bert_variant(config)->modules->layers, config->layers}}};
}

void bert_initialise(const ModelConfig *config, const Parameter *parameter, uint64_t seed,
                     float *values) {
    parameter_initialise(parameter, seed, config->initial_deviation, values);
    bool has_pad_row = string_ends_with(parameter->name, WORD_TABLE) ||
                       (bert_variant(config)->counts_from_pad &&
                        string_ends_with(parameter->name, ".position_embeddings.weight"));
    if (has_pad_row && config->pad_token >= 0) {
        memset(values + config->pad_token * config->embedding_size, 0,
               (size_t)config->embedding_size * sizeof *values);
    }
}
