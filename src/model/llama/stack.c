/* The residual stream stays in f32: nothing normalises it, and its values grow to thousands. */
#include "model/llama/stack.h"

#include <math.h>

#include "model/decoder.h"
#include "model/nn/pooling.h"

static Tensor normalised(Scope scope, const char *name, const ModelConfig *config, Tensor x) {
    return (llama_variant(config)->is_gemma ? layer_rms_norm_around_one : layer_rms_norm)(
        scope_enter(scope, "%s", name), x, config->norm_epsilon);
}

static Tensor word_table(Scope model, const ModelConfig *config) {
    return scope_parameter(scope_enter(model, "model.embed_tokens"), "weight", PARAMETER_MATRIX,
                           DIMS(config->vocabulary, config->hidden));
}

static Tensor project(Scope module, const char *name, const ModelConfig *config, Tensor x,
                      int64_t heads) {
    return layer_to_heads(scope_enter(module, "%s", name), x, DIMS(heads, config->head_size),
                          llama_config(config)->input_bias);
}

static Attention attention_of(Scope module, const ModelConfig *config, Tensor x, bool has_window,
                              Rotation rotation) {
    const LlamaConfig *own = llama_config(config);
    Tensor query = project(module, "q_proj", config, x, config->heads);
    Tensor key = project(module, "k_proj", config, x, config->key_heads);
    Attention attention = {.value = project(module, "v_proj", config, x, config->key_heads),
                           .dropout = config->attention_dropout,
                           .scale = own->score_scale,
                           .cap = own->score_cap,
                           .causal = true,
                           .window = has_window ? own->window - 1 : 0};
    if (llama_variant(config)->normalises_heads) {
        query = normalised(module, "q_norm", config, query);
        key = normalised(module, "k_norm", config, key);
    }
    attention.query = rotary_turn(rotation, query);
    attention.key = rotary_turn(rotation, key);
    return attention;
}

static Tensor feed_forward(Scope module, const ModelConfig *config, Tensor x) {
    Tensor (*dense)(Scope, Tensor, int64_t) =
        llama_config(config)->feed_forward_bias ? layer_linear : layer_product;
    Tensor gate =
        config->activation(dense(scope_enter(module, "gate_proj"), x, config->intermediate));
    Tensor wide =
        tensor_multiply(gate, dense(scope_enter(module, "up_proj"), x, config->intermediate));
    return dense(scope_enter(module, "down_proj"), wide, config->hidden);
}

/* What a layer does after attention, which treats each token on its own. */
static Tensor transform(Scope layer, const ModelConfig *config, Tensor x, Tensor context) {
    Scope module = scope_enter(layer, "mlp");
    Tensor branch = layer_from_heads(scope_enter(layer, "self_attn.o_proj"), context,
                                     config->hidden, llama_config(config)->output_bias);
    if (!llama_variant(config)->is_gemma) {
        x = tensor_add(x, branch);
        branch = normalised(layer, "post_attention_layernorm", config, x);
        return tensor_add(x, feed_forward(module, config, branch));
    }
    x = tensor_add(x, normalised(layer, "post_attention_layernorm", config, branch));
    branch =
        feed_forward(module, config, normalised(layer, "pre_feedforward_layernorm", config, x));
    return tensor_add(x, normalised(layer, "post_feedforward_layernorm", config, branch));
}

States llama_body(Scope model, const ModelConfig *config, ModelInputs inputs) {
    const LlamaConfig *own = llama_config(config);
    Scope scope = scope_enter(model, "model");
    Rotation rotations[COUNT_OF(own->rotaries)];
    for (size_t i = 0; i < COUNT_OF(rotations); i++) {
        rotations[i] =
            i > 0 && !llama_variant(config)->has_local_rotary
                ? rotations[0]
                : rotary_at(inputs.rows.positions,
                            rotary_frequencies(model.graph, own->rotaries[i], config->head_size));
    }
    Tensor x = layer_embed(word_table(model, config), inputs.tokens, config->pad_token);
    x = llama_variant(config)->is_gemma ? tensor_times(x, sqrt((double)config->hidden)) : x;
    for (int index = 0; index < config->layers; index++) {
        Scope layer = scope_enter(scope, "layers.%d", index);
        Scope module = scope_enter(layer, "self_attn");
        bool has_window = own->has_window[index];
        x = layer_boundary(scope, x);
        Attention attention =
            attention_of(module, config, normalised(layer, "input_layernorm", config, x),
                         has_window, rotations[has_window]);
        Tensor context = family_attend(inputs, module, index, attention);
        if (index == config->layers - 1) { /* from here on, nothing reads the other tokens */
            x = pooling_pick(x, inputs.targets);
            context = pooling_pick(context, inputs.targets);
            layer.keys = pooling_pick(layer_per_token(inputs.rows.keys), inputs.targets);
        }
        x = transform(layer, config, x, context);
    }
    return (States){normalised(scope, "norm", config, x),
                    pooling_pick(layer_per_token(inputs.rows.keys), inputs.targets)};
}

Tensor llama_token_logits(Scope model, const ModelConfig *config, States states, int64_t labels) {
    Scope head = scope_enter(model, "score");
    if (llama_config(config)->token_head_bias) {
        return layer_classify(head, states, config->token_dropout, DIMS(labels));
    }
    states.values = layer_dropout(head, states.values, config->token_dropout, states.keys);
    head.compute = DTYPE_F32;
    return layer_product(head, states.values, labels);
}

Tensor llama_next_token_logits(Scope model, const ModelConfig *config, States states,
                               int64_t labels) {
    (void)labels;
    return layer_soft_cap(
        decoder_vocabulary_logits(model, config, states.values, word_table(model, config)),
        llama_config(config)->logit_cap);
}
