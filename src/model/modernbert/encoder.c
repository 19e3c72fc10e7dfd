/* The residual stream stays in f32: nothing normalises it, and its values grow to thousands. */
#include "model/modernbert/encoder.h"

#include "model/nn/pooling.h"
#include "model/nn/rotary.h"

static Tensor normalised(Scope scope, const char *name, const ModelConfig *config, Tensor x) {
    return (modernbert_config(config)->norm_bias ? layer_norm : layer_norm_without_bias)(
        scope_enter(scope, "%s", name), x, config->norm_epsilon);
}

static Tensor dense(Scope scope, const char *name, Tensor x, int64_t outputs, bool has_bias) {
    return (has_bias ? layer_linear : layer_product)(scope_enter(scope, "%s", name), x, outputs);
}

static Tensor word_table(Scope model, const ModelConfig *config) {
    return scope_parameter(scope_enter(model, "model.embeddings.tok_embeddings"), "weight",
                           PARAMETER_MATRIX, DIMS(config->vocabulary, config->hidden));
}

static States embed(Scope model, const ModelConfig *config, ModelInputs inputs) {
    Scope scope = scope_enter(model, "model.embeddings");
    Tensor x = layer_embed(word_table(model, config), inputs.tokens, config->pad_token);
    Tensor keys = layer_per_token(inputs.rows.keys);
    return (States){layer_dropout(scope, normalised(scope, "norm", config, x),
                                  modernbert_config(config)->embedding_dropout, keys),
                    keys};
}

static Tensor attend(Scope module, const ModelConfig *config, Tensor x, RowPlaces rows, Reach reach,
                     Rotation rotation) {
    const ModernBertConfig *own = modernbert_config(config);
    Tensor all =
        layer_to_heads(scope_enter(module, "Wqkv"), x,
                       DIMS(3, config->heads, config->hidden / config->heads), own->attention_bias);
    Attention attention = {.dropout = config->attention_dropout,
                           .window = reach == REACH_LOCAL ? own->window : 0};
    attention.query = rotary_turn(rotation, layer_projection(all, 0));
    attention.key = rotary_turn(rotation, layer_projection(all, 1));
    attention.value = layer_projection(all, 2);
    return layer_attention(module, attention, rows);
}

/* What a layer does after attention, which treats each token on its own. */
static Tensor transform(Scope layer, const ModelConfig *config, States states, Tensor context) {
    const ModernBertConfig *own = modernbert_config(config);
    layer.keys = states.keys;
    Scope output = scope_enter(layer, "attn.Wo");
    Tensor x = layer_from_heads(output, context, config->hidden, own->attention_bias);
    x = tensor_add(states.values, layer_dropout(output, x, config->attention_dropout, states.keys));

    Scope module = scope_enter(layer, "mlp");
    int64_t width = config->intermediate;
    Tensor both = dense(module, "Wi", normalised(layer, "mlp_norm", config, x), 2 * width,
                        own->feed_forward_bias);
    int last = tensor_shape(both).dims.rank - 1;
    Tensor wide = config->activation(tensor_slice(both, last, 0, width));
    wide = tensor_multiply(wide, tensor_slice(both, last, width, 2 * width));
    wide = layer_dropout(module, wide, config->dropout, states.keys);
    return tensor_add(x, dense(module, "Wo", wide, config->hidden, own->feed_forward_bias));
}

States modernbert_body(Scope model, const ModelConfig *config, ModelInputs inputs) {
    const ModernBertConfig *own = modernbert_config(config);
    Scope scope = scope_enter(model, "model");
    Rotation rotations[REACH_KINDS];
    for (Reach reach = 0; reach < REACH_KINDS; reach++) {
        rotations[reach] =
            rotary_at(inputs.rows.positions,
                      rotary_frequencies(model.graph, (Rotary){.theta = own->thetas[reach]},
                                         config->hidden / config->heads));
    }
    States states = embed(model, config, inputs);
    for (int index = 0; index < config->layers; index++) {
        Scope layer = scope_enter(scope, "layers.%d", index);
        Reach reach = own->reaches[index];
        states.values = layer_boundary(scope, states.values);
        Tensor x =
            index > 0 ? normalised(layer, "attn_norm", config, states.values) : states.values;
        Tensor context =
            attend(scope_enter(layer, "attn"), config, x, inputs.rows, reach, rotations[reach]);
        if (index == config->layers - 1) { /* from here on, nothing reads the other tokens */
            context = pooling_pick(context, inputs.targets);
            states = pooling_pick_states(states, inputs.targets);
        }
        states.values = transform(layer, config, states, context);
    }
    states.values = normalised(scope, "final_norm", config, states.values);
    return states;
}

/* Every head starts with this, and it is pretrained. */
static Tensor prepare(Scope model, const ModelConfig *config, Tensor x) {
    const ModernBertConfig *own = modernbert_config(config);
    Scope head = scope_enter(model, "head");
    return normalised(
        head, "norm", config,
        own->head_activation(dense(head, "dense", x, config->hidden, own->head_bias)));
}

Tensor modernbert_label_logits(Scope model, const ModelConfig *config, States states,
                               int64_t labels) {
    states.values = prepare(model, config, states.values);
    return layer_classify(scope_enter(model, "classifier"), states, config->sequence_dropout,
                          DIMS(labels));
}

Tensor modernbert_masked_logits(Scope model, const ModelConfig *config, States states,
                                int64_t labels) {
    (void)labels;
    Tensor x = prepare(model, config, states.values);
    bool has_bias = modernbert_config(config)->decoder_bias;
    if (!config->ties_decoder) {
        return dense(model, "decoder", x, config->vocabulary, has_bias);
    }
    Tensor bias = has_bias ? scope_parameter(scope_enter(model, "decoder"), "bias", PARAMETER_BIAS,
                                             DIMS(config->vocabulary))
                           : NULL;
    return layer_affine(model, x, word_table(model, config), bias);
}
