#include "model/marian/stack.h"

#include <math.h>

#include "model/marian/config.h"
#include "model/marian/positions.h"

static const char *const MODULES[ATTEND_KINDS] = {"self_attn", "encoder_attn"};

static Tensor word_table(Scope model, const ModelConfig *config) {
    return scope_parameter(scope_enter(model, "model.shared"), "weight", PARAMETER_MATRIX,
                           DIMS(config->vocabulary, config->hidden));
}

static Scope stack_scope(Scope model, bool decodes) {
    return scope_enter(model, "model.%s", decodes ? "decoder" : "encoder");
}

static StackShape shape(const ModelConfig *config, bool decodes) {
    ModelConfig stack = marian_stack_config(config, decodes);
    return (StackShape){stack.layers, stack.heads, stack.hidden / stack.heads};
}

static Scope source_module(Scope model, int layer) {
    return scope_enter(stack_scope(model, true), "layers.%d.%s", layer, MODULES[ATTEND_SOURCE]);
}

static Tensor project(Scope module, StackShape size, Projection projection, Tensor x) {
    static const char *const NAMES[PROJECTIONS] = {"k_proj", "v_proj", "q_proj"};
    x = layer_to_heads(scope_enter(module, "%s", NAMES[projection]), x,
                       DIMS(size.heads, size.head_size), true);
    return projection == PROJECT_QUERY ? tensor_times(x, 1 / sqrt((double)size.head_size)) : x;
}

/* The start token is the pad token, so its row learns only through the head. */
static Tensor embed(Scope model, const ModelConfig *config, StackInputs inputs) {
    Tensor words = layer_embed(word_table(model, config), inputs.tokens, config->pad_token);
    if (marian_config(config)->scales_embeddings) {
        words = tensor_times(words, sqrt((double)config->hidden));
    }
    return tensor_add(words, marian_positions(inputs.positions, config->hidden));
}

/* The end of a sublayer, whose result is `x`. */
static Tensor add_and_norm(Scope norm, const ModelConfig *config, States states, Tensor x) {
    x = tensor_add(tensor_convert(states.values, DTYPE_F32),
                   layer_dropout(norm, x, config->dropout, states.keys));
    return tensor_convert(layer_norm(norm, x, config->norm_epsilon), norm.compute);
}

static Tensor feed_forward(Scope layer, const ModelConfig *config, States states) {
    Scope first = scope_enter(layer, "fc1");
    Tensor wide = config->activation(layer_linear(first, states.values, config->intermediate));
    wide = layer_dropout(first, wide, marian_config(config)->activation_dropout, states.keys);
    return add_and_norm(scope_enter(layer, "final_layer_norm"), config, states,
                        layer_linear(scope_enter(layer, "fc2"), wide, config->hidden));
}

static States run(Scope model, const ModelConfig *whole, StackInputs inputs) {
    ModelConfig config = marian_stack_config(whole, inputs.decodes);
    Scope stack = stack_scope(model, inputs.decodes);
    stack.keys = inputs.keys;
    Tensor x = layer_dropout(stack, embed(model, &config, inputs), config.dropout, inputs.keys);
    States states = {tensor_convert(x, stack.compute), inputs.keys};
    for (int index = 0; index < config.layers; index++) {
        Scope layer = scope_enter(stack, "layers.%d", index);
        states.values = layer_boundary(stack, states.values);
        for (int kind = 0; kind < (inputs.decodes ? ATTEND_KINDS : 1); kind++) {
            Scope module = scope_enter(layer, "%s", MODULES[kind]);
            x = inputs.attender.attend(inputs.attender.context, module, (AttentionKind)kind, index,
                                       states.values);
            x = layer_from_heads(scope_enter(module, "out_proj"), x, config.hidden, true);
            states.values = add_and_norm(scope_enter(layer, "%s_layer_norm", MODULES[kind]),
                                         &config, states, x);
        }
        states.values = feed_forward(layer, &config, states);
    }
    return states;
}

const Stacks MARIAN_STACKS = {shape, run, source_module, project, NULL};

Tensor marian_logits(Scope model, const ModelConfig *config, States states, int64_t labels) {
    (void)labels;
    Tensor logits =
        config->ties_decoder
            ? layer_affine(model, states.values, word_table(model, config), NULL)
            : layer_product(scope_enter(model, "lm_head"), states.values, config->vocabulary);
    return tensor_add(logits, scope_parameter(model, "final_logits_bias", PARAMETER_BUFFER,
                                              DIMS(1, config->vocabulary)));
}
