/* DeBERTa-v3, and v2 without its convolution: BERT's layers with relative positions. */
#include "model/bert/bert.h"
#include "model/deberta/distances.h"

static States body(Scope model, const ModelConfig *config, ModelInputs inputs) {
    if (deberta_relative_terms(config) == 0) {
        return bert_body(model, config, inputs);
    }
    States states = bert_embed(model, config, inputs);
    Distances distances = deberta_distances(model, config, tensor_size(inputs.tokens, 1));
    return bert_run_layers(model, config, inputs, states,
                           (RelativePositions){deberta_add_distances, &distances});
}

/* For each relative term, a layer projects the table, and multiplies each token with twice as many
 * offsets as a row has tokens. No gradient needs those scores, so they are not kept. */
static Cost cost(const ModelConfig *config, MicroStep step) {
    const DebertaConfig *deberta = deberta_config(config);
    int64_t length = (int64_t)step.length;
    double reached =
        (double)(deberta_distance_row(deberta, length) - deberta_distance_row(deberta, -length));
    double scores = (double)(step.rows * step.length) * 2 * (double)length;
    double hidden = (double)config->hidden;
    double terms = deberta_relative_terms(config);
    Cost relative = {.flops = (step.recomputes ? 8 : 6) * (double)config->layers * terms *
                              (reached * hidden + scores) * hidden,
                     .activation_bytes =
                         terms * scores * (double)config->heads * (double)dtype_size(step.compute)};
    step.has_kernels = step.has_kernels && terms == 0;
    return cost_add(bert_cost(config, step), relative);
}

const Family DEBERTA_FAMILY = {
    .model_type = "deberta-v2",
    .class_prefix = "DebertaV2",
    .name = "DeBERTa",
    .example = "microsoft/deberta-v3-base",
    .variant = &DEBERTA_VARIANT,
    .own_config_size = sizeof(DebertaConfig),
    .read_config = deberta_read_config,
    .hash_config = deberta_hash_config,
    .write_defaults = deberta_write_defaults,
    .max_length = deberta_max_length,
    .body = body,
    .cost = cost,
    BERT_HEADS_AND_WEIGHTS,
};
