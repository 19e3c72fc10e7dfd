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

Scope t5_decoder_module(Scope model, AttentionKind kind, int layer) {
    return scope_enter(sublayer(scope_enter(model, "decoder"), layer, (int)kind), "%s",
                       MODULES[kind]);
}

Tensor t5_project(Scope module, const ModelConfig *config, const char *name, Tensor x) {
    return layer_to_heads(scope_enter(module, "%s", name), x,
                          DIMS(config->heads, t5_config(config)->head_size), false);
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

static States run_stack(Scope model, const ModelConfig *config, bool decodes, Tensor tokens,
                        Tensor keys, Attender attender) {
    Scope stack = scope_enter(model, decodes ? "decoder" : "encoder");
    stack.keys = keys;
    int attentions = decodes ? ATTEND_KINDS : 1;
    Tensor words = layer_look_up(word_table(model, config), tokens);
    States states = {layer_dropout(stack, words, config->dropout, keys), keys};
    for (int layer = 0; layer < (decodes ? t5_config(config)->decoder_layers : config->layers);
         layer++) {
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

States t5_decode(Scope model, const ModelConfig *config, Tensor tokens, Tensor keys,
                 Attender attender) {
    return run_stack(model, config, true, tokens, keys, attender);
}

typedef struct {
    const ModelConfig *config;
    RowPlaces rows;
    Tensor bias;
    Tensor source; /* in the decoder, with its rows */
    RowPlaces source_rows;
} PackedRows;

static Tensor attend_in_rows(void *context, Scope module, AttentionKind kind, int layer, Tensor x) {
    (void)layer;
    const PackedRows *packed = context;
    const ModelConfig *config = packed->config;
    bool is_self = kind == ATTEND_SELF;
    Attention attention = {.dropout = config->attention_dropout,
                           .scale = 1,
                           .attended = is_self ? NULL : &packed->source_rows,
                           .causal = is_self && packed->source,
                           .relative.bias = is_self ? packed->bias : NULL};
    attention.query = t5_project(module, config, "q", x);
    module.keys = is_self ? module.keys : layer_per_token(packed->source_rows.keys);
    attention.key = t5_project(module, config, "k", is_self ? x : packed->source);
    attention.value = t5_project(module, config, "v", is_self ? x : packed->source);
    return layer_attention(module, attention, packed->rows);
}

static States run_rows(Scope model, PackedRows packed, Tensor tokens) {
    bool decodes = packed.source != NULL;
    packed.bias = t5_row_bias(scope_enter(model, decodes ? "decoder" : "encoder"), packed.config,
                              decodes, tensor_size(tokens, 1));
    return run_stack(model, packed.config, decodes, tokens, layer_per_token(packed.rows.keys),
                     (Attender){attend_in_rows, &packed});
}

Tensor t5_encode(Scope model, const ModelConfig *config, Tensor tokens, RowPlaces rows) {
    return run_rows(model, (PackedRows){.config = config, .rows = rows}, tokens).values;
}

States t5_body(Scope model, const ModelConfig *config, ModelInputs inputs) {
    PackedRows packed = {.config = config,
                         .rows = inputs.decoder_rows,
                         .source = t5_encode(model, config, inputs.tokens, inputs.rows),
                         .source_rows = inputs.rows};
    States states = run_rows(model, packed, inputs.decoder_tokens);
    Tensor keys = layer_column(states.keys);
    return (States){tensor_reshape(states.values, DIMS(tensor_size(keys, 0), config->hidden)),
                    keys};
}

Tensor t5_logits(Scope model, const ModelConfig *config, States states, int64_t labels) {
    (void)labels;
    Tensor x = t5_config(config)->scales_output
                   ? tensor_times(states.values, 1 / sqrt((double)config->hidden))
                   : states.values;
    return config->ties_decoder
               ? layer_affine(model, x, word_table(model, config), NULL)
               : layer_product(scope_enter(model, "lm_head"), x, config->vocabulary);
}
