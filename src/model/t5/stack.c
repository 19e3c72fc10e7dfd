/* The residual stream stays in f32, as its values grow to many thousands. */
#include "model/t5/stack.h"

#include <math.h>

#include "model/t5/bias.h"

static const char *const MODULES[ATTEND_KINDS] = {"SelfAttention", "EncDecAttention"};

static Tensor word_table(Scope model, const ModelConfig *config) {
    return scope_parameter(scope_enter(model, "shared"), "weight", PARAMETER_MATRIX,
                           DIMS(config->vocabulary, config->hidden));
}

static Scope sublayer(Scope stack, int layer, int place) {
    return scope_enter(stack, "block.%d.layer.%d", layer, place);
}

static Scope stack_scope(Scope model, bool decodes) {
    return scope_enter(model, decodes ? "decoder" : "encoder");
}

static StackShape shape(const ModelConfig *config, bool decodes) {
    const T5Config *t5 = t5_config(config);
    return (StackShape){decodes ? t5->decoder_layers : config->layers, config->heads,
                        t5->head_size};
}

static Scope source_module(Scope model, int layer) {
    return scope_enter(sublayer(stack_scope(model, true), layer, ATTEND_SOURCE), "%s",
                       MODULES[ATTEND_SOURCE]);
}

static Tensor project(Scope module, StackShape size, Projection projection, Tensor x) {
    static const char *const NAMES[PROJECTIONS] = {"k", "v", "q"};
    return layer_to_heads(scope_enter(module, "%s", NAMES[projection]), x,
                          DIMS(size.heads, size.head_size), false);
}

static Tensor bias_at(Scope model, const ModelConfig *config, bool decodes, Tensor offsets,
                      int64_t length) {
    return t5_bias_at(stack_scope(model, decodes), config, decodes, offsets, length);
}

static Tensor normalised(Scope scope, const char *name, const ModelConfig *config, Tensor x) {
    return layer_rms_norm(scope_enter(scope, "%s", name), x, config->norm_epsilon);
}

/* The end of a sublayer: add `x`, the result of `projection`, to the states. */
static Tensor merge(Scope projection, const ModelConfig *config, States states, Tensor x) {
    return tensor_add(states.values, layer_dropout(projection, x, config->dropout, states.keys));
}

static Tensor feed_forward(Scope scope, const ModelConfig *config, States states) {
    Tensor x = normalised(scope, "layer_norm", config, states.values);
    Scope module = scope_enter(scope, "DenseReluDense");
    Tensor wide = config->activation(layer_product(
        scope_enter(module, t5_config(config)->gated ? "wi_0" : "wi"), x, config->intermediate));
    if (t5_config(config)->gated) {
        wide = tensor_multiply(wide,
                               layer_product(scope_enter(module, "wi_1"), x, config->intermediate));
    }
    wide = layer_dropout(module, wide, config->dropout, states.keys);
    Scope output = scope_enter(module, "wo");
    return merge(output, config, states, layer_product(output, wide, config->hidden));
}

static States run(Scope model, const ModelConfig *config, StackInputs inputs) {
    Scope stack = stack_scope(model, inputs.decodes);
    Tensor keys = inputs.keys;
    Attender attender = inputs.attender;
    stack.keys = keys;
    int attentions = inputs.decodes ? ATTEND_KINDS : 1;
    Tensor words = layer_look_up(word_table(model, config), inputs.tokens);
    States states = {layer_dropout(stack, words, config->dropout, keys), keys};
    for (int layer = 0; layer < shape(config, inputs.decodes).layers; layer++) {
        states.values = layer_boundary(stack, states.values);
        for (int kind = 0; kind < attentions; kind++) {
            Scope scope = sublayer(stack, layer, kind);
            Scope module = scope_enter(scope, "%s", MODULES[kind]);
            Tensor context =
                attender.attend(attender.context, module, (AttentionKind)kind, layer,
                                normalised(scope, "layer_norm", config, states.values));
            Scope output = scope_enter(module, "o");
            states.values = merge(output, config, states,
                                  layer_from_heads(output, context, config->hidden, false));
        }
        states.values = feed_forward(sublayer(stack, layer, attentions), config, states);
    }
    states.values = layer_dropout(scope_enter(stack, "dropout"),
                                  normalised(stack, "final_layer_norm", config, states.values),
                                  config->dropout, keys);
    return states;
}

const Stacks T5_STACKS = {shape, run, source_module, project, bias_at};

Tensor t5_logits(Scope model, const ModelConfig *config, States states, int64_t labels) {
    (void)labels;
    Tensor x = t5_config(config)->scales_output
                   ? tensor_times(states.values, 1 / sqrt((double)config->hidden))
                   : states.values;
    return config->ties_decoder
               ? layer_affine(model, x, word_table(model, config), NULL)
               : layer_product(scope_enter(model, "lm_head"), x, config->vocabulary);
}
