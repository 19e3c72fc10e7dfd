#include "model/decoder.h"

#include <string.h>

#include "base/strings.h"

static const char HEAD[] = "lm_head.weight";

void decoder_read_config(ConfigReader *reader, ModelConfig *config) {
    config_refuse(reader, "is_causal", !config_flag(reader, "is_causal", true));
    config_refuse(reader, "pruned_heads",
                  json_object_size(config_value(reader, "pruned_heads")) > 0);
    config->initial_deviation = config_fraction(reader, "initializer_range", 0.02);
    config->token_dropout = config_fraction(reader, "classifier_dropout",
                                            config_fraction(reader, "hidden_dropout", 0.1));
}

size_t decoder_max_length(const ModelConfig *config) {
    return (size_t)config->usual_length;
}

Tensor decoder_vocabulary_logits(Scope model, const ModelConfig *config, Tensor x, Tensor table) {
    return config->ties_decoder
               ? layer_affine(model, x, table, NULL)
               : layer_product(scope_enter(model, "lm_head"), x, config->vocabulary);
}

Tensor decoder_sequence_logits(Scope model, const ModelConfig *config, States states,
                               int64_t labels) {
    /* Transformers' class would take the last token whatever config.json says. One more axis makes
     * it refuse the saved model, while the body and the tokenizer still load. */
    Dims matrix = DIMS(labels, config->hidden);
    Scope head = scope_enter(model, "score");
    head.compute = DTYPE_F32; /* as in layer_classify */
    if (!config->pools_mean) {
        return layer_product(head, states.values, labels);
    }
    Tensor weight =
        scope_parameter(head, "weight", PARAMETER_MATRIX, DIMS(labels, 1, config->hidden));
    return layer_affine(head, states.values, tensor_reshape(weight, matrix), NULL);
}

/* A body that was saved on its own lacks the root module, and a tied table may be stored as the
 * head's. */
const StoredTensor *decoder_find_stored(const ModelConfig *config, const Weights *weights,
                                        const char *name) {
    const char *table = config->family->word_table;
    size_t root = strcspn(table, ".") + 1;
    const StoredTensor *found = weights_find(weights, name);
    if (!found && strncmp(name, table, root) == 0) {
        found = weights_find(weights, name + root);
    }
    return !found && config->ties_decoder && string_equal(name, table) ? weights_find(weights, HEAD)
                                                                       : found;
}

bool decoder_find_tie(const ModelConfig *config, const Weights *weights, bool *ties, Error *error) {
    const StoredTensor *head = weights_find(weights, HEAD);
    const StoredTensor *table = decoder_find_stored(config, weights, config->family->word_table);
    *ties = config->ties_decoder;
    return !*ties || !head || weights_compare(head, table, ties, error);
}

bool decoder_write_tie(const ModelConfig *config, json_t *json) {
    return json_object_set_new(json, "tie_word_embeddings", json_boolean(config->ties_decoder)) ==
           0;
}
