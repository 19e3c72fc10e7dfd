#include "model/bert/encoder.h"

#include "model/nn/pooling.h"

static Tensor table(Scope scope, const char *name, int64_t rows, const ModelConfig *config) {
    return scope_parameter(scope_enter(scope, "%s", name), "weight", PARAMETER_MATRIX,
                           DIMS(rows, config->embedding_size));
}

static Scope embeddings(Scope model, const ModelConfig *config) {
    return scope_enter(model, "%s.embeddings", bert_variant(config)->root);
}

Tensor bert_word_table(Scope model, const ModelConfig *config) {
    return table(embeddings(model, config), "word_embeddings", config->vocabulary, config);
}

/* At most the first two types occur, and choosing between them is cheaper than a lookup. */
static Tensor embed_types(Tensor rows_of, Tensor types) {
    Tensor first = tensor_slice(rows_of, 0, 0, 1);
    if (tensor_size(rows_of, 0) == 1) {
        return first;
    }
    return tensor_select(tensor_compare(layer_per_token(types), EQUAL, tensor_scalar(types, 0)),
                         first, tensor_slice(rows_of, 0, 1, 2));
}

States bert_embed(Scope model, const ModelConfig *config, ModelInputs inputs) {
    Scope scope = embeddings(model, config);
    Tensor x = layer_embed(bert_word_table(model, config), inputs.tokens, config->pad_token);
    if (config->positions > 0) {
        int64_t first = bert_config(config)->first_position;
        Tensor positions = table(scope, "position_embeddings", config->positions, config);
        x = tensor_add(x, layer_embed(positions, tensor_plus(inputs.rows.positions, (double)first),
                                      first - 1));
    }
    if (config->token_types > 0) {
        Tensor types = table(scope, "token_type_embeddings", config->token_types, config);
        x = tensor_add(x, embed_types(types, inputs.types));
    }
    x = layer_norm(scope_enter(scope, "LayerNorm"), x, config->norm_epsilon);
    Tensor keys = layer_per_token(inputs.rows.keys);
    return (States){tensor_convert(layer_dropout(scope, x, config->dropout, keys), scope.compute),
                    keys};
}

static Tensor attend(Scope layer, const ModelConfig *config, Tensor x, RowPlaces rows,
                     RelativePositions relative) {
    const ModuleNames *names = bert_variant(config)->modules;
    Dims heads = DIMS(config->heads, config->hidden / config->heads);
    Attention attention = {.dropout = config->attention_dropout};
    attention.query = layer_to_heads(scope_enter(layer, "%s", names->query), x, heads, true);
    attention.key = layer_to_heads(scope_enter(layer, "%s", names->key), x, heads, true);
    attention.value = layer_to_heads(scope_enter(layer, "%s", names->value), x, heads, true);
    if (relative.add) {
        relative.add(relative.context, layer, &attention);
    }
    return layer_attention(scope_enter(layer, "attention"), attention, rows);
}

/* The end of a sublayer: add `x`, the result of `projection`, to the states, and normalise. */
static States merge(Scope projection, Scope norm, const ModelConfig *config, States states,
                    Tensor x, double dropout) {
    x = layer_dropout(projection, x, dropout, states.keys);
    x = layer_norm(norm, tensor_add(x, tensor_convert(states.values, DTYPE_F32)),
                   config->norm_epsilon);
    return (States){tensor_convert(x, norm.compute), states.keys};
}

/* What a layer does after attention, which treats each token on its own. */
static States transform(Scope layer, const ModelConfig *config, States states, Tensor context) {
    const ModuleNames *names = bert_variant(config)->modules;
    layer.keys = states.keys;
    Scope output = scope_enter(layer, "%s", names->attention_output);
    states = merge(output, scope_enter(layer, "%s", names->attention_norm), config, states,
                   layer_from_heads(output, context, config->hidden, true),
                   bert_variant(config)->drops_attention_output ? config->dropout : 0);
    Tensor wide =
        layer_linear(scope_enter(layer, "%s", names->expand), states.values, config->intermediate);
    Scope contract = scope_enter(layer, "%s", names->contract);
    return merge(contract, scope_enter(layer, "%s", names->output_norm), config, states,
                 layer_linear(contract, config->activation(wide), config->hidden), config->dropout);
}

States bert_run_layers(Scope model, const ModelConfig *config, ModelInputs inputs, States states,
                       RelativePositions relative) {
    Scope scope = scope_enter(model, "%s", bert_variant(config)->root);
    for (int index = 0; index < config->layers; index++) {
        Scope layer = scope_enter(scope, "%s.%d", bert_variant(config)->modules->layers, index);
        /* No boundary follows the last layer: its gradients come first, so recomputing it would
         * save nothing. */
        states.values = layer_boundary(scope, states.values);
        Tensor context = attend(layer, config, states.values, inputs.rows, relative);
        if (index == config->layers - 1) { /* from here on, nothing reads the other tokens */
            context = pooling_pick(context, inputs.targets);
            states = pooling_pick_states(states, inputs.targets);
        }
        states = transform(layer, config, states, context);
    }
    return states;
}

States bert_body(Scope model, const ModelConfig *config, ModelInputs inputs) {
    return bert_run_layers(model, config, inputs, bert_embed(model, config, inputs),
                           (RelativePositions){0});
}

Cost bert_cost(const ModelConfig *config, MicroStep step) {
    return cost_of_stack(config, step,
                         (StackSize){.layers = config->layers, .length = step.length});
}
