/* GPT-2: learnt positions, layer norms before each branch, and matrices stored as [in, out]. */
#include <math.h>

#include "base/strings.h"
#include "model/decoder.h"
#include "model/nn/pooling.h"

typedef struct {
    double embedding_dropout;             /* the shared `dropout` is that of each branch */
    bool scales_by_size, scales_by_depth; /* the attention's scores */
} Gpt2Config;

/* Transformers also takes a size under the name that other families give it. */
static int64_t read_size(ConfigReader *reader, const char *key, const char *alias, int64_t usual,
                         int64_t most) {
    return config_count(reader, alias, config_count(reader, key, usual, 1, most), 1, most);
}

static bool read_config(ConfigReader *reader, ModelConfig *config) {
    Gpt2Config *own = config->own;
    decoder_read_config(reader, config);
    config_refuse(reader, "add_cross_attention", config_flag(reader, "add_cross_attention", false));
    config->vocabulary = config_count(reader, "vocab_size", 50257, 1, MAX_ROWS);
    config->positions = config->usual_length =
        read_size(reader, "n_positions", "max_position_embeddings", 1024, MAX_ROWS);
    config->hidden = config->embedding_size =
        read_size(reader, "n_embd", "hidden_size", 768, MAX_WIDTH);
    config->layers = read_size(reader, "n_layer", "num_hidden_layers", 12, MAX_LAYERS);
    config->heads = config->key_heads =
        read_size(reader, "n_head", "num_attention_heads", 12, MAX_WIDTH);
    config->intermediate = config_count(reader, "n_inner", 4 * config->hidden, 1, MAX_WIDTH);
    config->head_size = config->hidden / config->heads;
    if (reader->ok && config->hidden % config->heads != 0) {
        reader->ok = FAIL_INPUT(reader->error, "n_embd must be a multiple of n_head");
    }
    config->pad_token = config_token(reader, "pad_token_id", -1, config->vocabulary);
    config->start_token = config_token(reader, "bos_token_id", 50256, config->vocabulary);
    config->end_token = config_token(reader, "eos_token_id", 50256, config->vocabulary);
    config->activation = config_activation(reader, "activation_function", "gelu_new");
    config->norm_epsilon = config_fraction(reader, "layer_norm_epsilon", 1e-5);
    config->dropout = config_fraction(reader, "resid_pdrop", 0.1);
    config->attention_dropout = config_fraction(reader, "attn_pdrop", 0.1);
    config->ties_decoder = config_flag(reader, "tie_word_embeddings", true);
    own->embedding_dropout = config_fraction(reader, "embd_pdrop", 0.1);
    own->scales_by_size = config_flag(reader, "scale_attn_weights", true);
    own->scales_by_depth = config_flag(reader, "scale_attn_by_inverse_layer_idx", false);
    return reader->ok;
}

static void hash_config(const ModelConfig *config, Hash *hash) {
    const Gpt2Config *own = config->own;
    const double settings[] = {own->embedding_dropout, own->scales_by_size, own->scales_by_depth};
    hash_add(hash, settings, sizeof settings);
}

static bool write_defaults(const ModelConfig *config, json_t *json) {
    const Gpt2Config *own = config->own;
    const ConfigSetting settings[] = {
        {"n_positions", json_integer(config->positions)},
        {"n_embd", json_integer(config->hidden)},
        {"n_layer", json_integer(config->layers)},
        {"n_head", json_integer(config->heads)},
        {"n_inner", json_null()},
        {"activation_function", json_string(activation_name(config->activation))},
        {"layer_norm_epsilon", json_real(config->norm_epsilon)},
        {"initializer_range", json_real(config->initial_deviation)},
        {"resid_pdrop", json_real(config->dropout)},
        {"embd_pdrop", json_real(own->embedding_dropout)},
        {"attn_pdrop", json_real(config->attention_dropout)},
        {"classifier_dropout", json_real(config->token_dropout)},
        {"scale_attn_weights", json_boolean(own->scales_by_size)},
        {"scale_attn_by_inverse_layer_idx", json_boolean(own->scales_by_depth)},
        {"tie_word_embeddings", json_boolean(config->ties_decoder)},
    };
    return config_add_missing(json, settings, COUNT_OF(settings));
}

static Tensor table(Scope model, const char *name, int64_t rows, const ModelConfig *config) {
    return scope_parameter(scope_enter(model, "transformer.%s", name), "weight", PARAMETER_MATRIX,
                           DIMS(rows, config->hidden));
}

static Tensor normalised(Scope scope, const char *name, const ModelConfig *config, Tensor x) {
    return layer_norm(scope_enter(scope, "%s", name), x, config->norm_epsilon);
}

static Attention attention_of(Scope module, const ModelConfig *config, Tensor x, int layer) {
    const Gpt2Config *own = config->own;
    Tensor all = layer_to_heads(scope_enter(module, "c_attn"), x,
                                DIMS(3, config->heads, config->head_size), true);
    return (Attention){.query = layer_projection(all, 0),
                       .key = layer_projection(all, 1),
                       .value = layer_projection(all, 2),
                       .dropout = config->attention_dropout,
                       .scale = (own->scales_by_size ? 1 / sqrt((double)config->head_size) : 1) /
                                (own->scales_by_depth ? layer + 1 : 1),
                       .causal = true};
}

/* What a layer does after attention, which treats each token on its own. */
static Tensor transform(Scope layer, const ModelConfig *config, States states, Tensor context) {
    layer.keys = states.keys;
    Scope output = scope_enter(layer, "attn.c_proj");
    Tensor x = layer_from_heads(output, context, config->hidden, true);
    x = tensor_add(states.values, layer_dropout(output, x, config->dropout, states.keys));

    Tensor wide = layer_linear(scope_enter(layer, "mlp.c_fc"), normalised(layer, "ln_2", config, x),
                               config->intermediate);
    output = scope_enter(layer, "mlp.c_proj");
    Tensor branch = layer_linear(output, config->activation(wide), config->hidden);
    return tensor_add(x, layer_dropout(output, branch, config->dropout, states.keys));
}

static States body(Scope model, const ModelConfig *config, ModelInputs inputs) {
    const Gpt2Config *own = config->own;
    Scope scope = scope_enter(model, "transformer");
    scope.transposes = true;
    Tensor x = layer_look_up(table(model, "wte", config->vocabulary, config), inputs.tokens);
    x = tensor_add(
        x, layer_look_up(table(model, "wpe", config->positions, config), inputs.rows.positions));
    States states = {.keys = layer_per_token(inputs.rows.keys)};
    states.values = layer_dropout(scope, x, own->embedding_dropout, states.keys);
    for (int index = 0; index < config->layers; index++) {
        Scope layer = scope_enter(scope, "h.%d", index);
        Scope module = scope_enter(layer, "attn");
        states.values = layer_boundary(scope, states.values);
        x = normalised(layer, "ln_1", config, states.values);
        Tensor context =
            family_attend(inputs, module, index, attention_of(module, config, x, index));
        if (index == config->layers - 1) { /* from here on, nothing reads the other tokens */
            states = pooling_pick_states(states, inputs.targets);
            context = pooling_pick(context, inputs.targets);
        }
        states.values = transform(layer, config, states, context);
    }
    states.values = normalised(scope, "ln_f", config, states.values);
    return states;
}

static Tensor token_logits(Scope model, const ModelConfig *config, States states, int64_t labels) {
    return layer_classify(scope_enter(model, "classifier"), states, config->token_dropout,
                          DIMS(labels));
}

static Tensor next_token_logits(Scope model, const ModelConfig *config, States states,
                                int64_t labels) {
    (void)labels;
    return decoder_vocabulary_logits(model, config, states.values,
                                     table(model, "wte", config->vocabulary, config));
}

static Cost cost(const ModelConfig *config, MicroStep step) {
    return cost_of_stack(
        config, step, (StackSize){.layers = config->layers, .length = step.length, .causal = true});
}

static LayerLists layer_lists(const ModelConfig *config) {
    return (LayerLists){{{"h", config->layers}}};
}

/* What adds to the residual stream starts smaller in a deeper model. */
static void initialise(const ModelConfig *config, const Parameter *parameter, uint64_t seed,
                       float *values) {
    double branches =
        string_ends_with(parameter->name, ".c_proj.weight") ? 2 * (double)config->layers : 1;
    parameter_initialise(parameter, seed, config->initial_deviation / sqrt(branches), values);
}

const Family GPT2_FAMILY = {
    .model_type = "gpt2",
    .class_prefix = "GPT2",
    .irregular_classes = {[HEAD_NEXT_TOKEN] = "GPT2LMHeadModel"},
    .name = "GPT-2",
    .example = "distilbert/distilgpt2",
    .embeddings_module = "wte",
    .form = FORM_DECODER,
    .own_config_size = sizeof(Gpt2Config),
    .read_config = read_config,
    .hash_config = hash_config,
    .write_defaults = write_defaults,
    .complete_saved_config = decoder_write_tie,
    .max_length = decoder_max_length,
    .body = body,
    .heads = {[HEAD_TOKEN] = token_logits,
              [HEAD_SEQUENCE] = decoder_sequence_logits,
              [HEAD_NEXT_TOKEN] = next_token_logits,
              [HEAD_EMBEDDING] = family_vectors},
    .cost = cost,
    .word_table = "transformer.wte.weight",
    .find_stored = decoder_find_stored,
    .find_tie = decoder_find_tie,
    .layer_lists = layer_lists,
    .initialise = initialise,
};
