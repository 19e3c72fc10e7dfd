/* Llama, which SmolLM2 is too, and its relatives: Qwen2, Qwen3, Gemma 2 and Gemma 3's text models.
 */
#include "model/decoder.h"
#include "model/llama/rope.h"
#include "model/llama/stack.h"

static Cost cost(const ModelConfig *config, MicroStep step) {
    const LlamaConfig *own = llama_config(config);
    step.has_kernels = step.has_kernels && own->score_cap == 0;
    StackSize stack = {
        .layers = config->layers, .length = step.length, .gated = true, .causal = true};
    Cost global = cost_of_stack(config, step, stack);
    stack.window = own->window;
    double saved = global.flops - cost_of_stack(config, step, stack).flops;
    for (int64_t i = 0; i < config->layers; i++) {
        global.flops -= own->has_window[i] ? saved / (double)config->layers : 0;
    }
    return global;
}

static bool complete_saved_config(const ModelConfig *config, json_t *json) {
    return decoder_write_tie(config, json) && llama_write_rope(config, json);
}

static LayerLists layer_lists(const ModelConfig *config) {
    return (LayerLists){{{"layers", config->layers}}};
}

static void initialise(const ModelConfig *config, const Parameter *parameter, uint64_t seed,
                       float *values) {
    parameter_initialise(parameter, seed, config->initial_deviation, values);
}

#define SHARED_MEMBERS                                                                             \
    .embeddings_module = "embed_tokens", .form = FORM_DECODER,                                     \
    .own_config_size = sizeof(LlamaConfig), .read_config = llama_read_config,                      \
    .hash_config = llama_hash_config, .write_defaults = llama_write_defaults,                      \
    .complete_saved_config = complete_saved_config, .max_length = decoder_max_length,              \
    .body = llama_body, .heads[HEAD_SEQUENCE] = decoder_sequence_logits,                           \
    .heads[HEAD_NEXT_TOKEN] = llama_next_token_logits, .heads[HEAD_EMBEDDING] = family_vectors,    \
    .cost = cost, .word_table = "model.embed_tokens.weight", .find_stored = decoder_find_stored,   \
    .find_tie = decoder_find_tie, .layer_lists = layer_lists, .initialise = initialise

const Family LLAMA_FAMILY = {
    .model_type = "llama",
    .class_prefix = "Llama",
    .name = "Llama",
    .example = "HuggingFaceTB/SmolLM2-135M-Instruct",
    .variant =
        &(const LlamaVariant){
            .defaults = {.vocabulary = 32000,
                         .hidden = 4096,
                         .intermediate = 11008,
                         .layers = 32,
                         .heads = 32,
                         .length = 2048,
                         .pad_token = -1,
                         .start_token = 1,
                         .end_token = 2,
                         .theta = 1e4},
            .attention_bias_key = "attention_bias",
            .feed_forward_bias_key = "mlp_bias",
        },
    .heads[HEAD_TOKEN] = llama_token_logits,
    SHARED_MEMBERS,
};

#define QWEN_DEFAULTS                                                                              \
    .vocabulary = 151936, .hidden = 4096, .intermediate = 22016, .layers = 32, .heads = 32,        \
    .key_heads = 32, .length = 32768, .pad_token = -1, .start_token = -1, .end_token = -1,         \
    .theta = 1e4

const Family QWEN2_FAMILY = {
    .model_type = "qwen2",
    .class_prefix = "Qwen2",
    .name = "Qwen2",
    .example = "Qwen/Qwen2.5-0.5B",
    .variant =
        &(const LlamaVariant){
            .defaults = {QWEN_DEFAULTS},
            .windows = WINDOWS_ON_REQUEST,
            .biases_inputs = true,
        },
    .heads[HEAD_TOKEN] = llama_token_logits,
    SHARED_MEMBERS,
};

const Family QWEN3_FAMILY = {
    .model_type = "qwen3",
    .class_prefix = "Qwen3",
    .name = "Qwen3",
    .example = "Qwen/Qwen3-0.6B",
    .variant =
        &(const LlamaVariant){
            .defaults = {QWEN_DEFAULTS, .head_size = 128},
            .windows = WINDOWS_ON_REQUEST,
            .attention_bias_key = "attention_bias",
            .normalises_heads = true,
        },
    .heads[HEAD_TOKEN] = llama_token_logits,
    SHARED_MEMBERS,
};

#define GEMMA_DEFAULTS                                                                             \
    .hidden = 2304, .intermediate = 9216, .layers = 26, .heads = 8, .key_heads = 4,                \
    .head_size = 256, .pad_token = 0, .start_token = 2, .end_token = 1

const Family GEMMA2_FAMILY = {
    .model_type = "gemma2",
    .class_prefix = "Gemma2",
    .name = "Gemma 2",
    .example = "google/gemma-2-2b",
    .variant =
        &(const LlamaVariant){
            .defaults = {GEMMA_DEFAULTS, .vocabulary = 256000, .length = 8192, .theta = 1e4,
                         .score_cap = 50, .logit_cap = 30},
            .windows = WINDOWS_ALTERNATE,
            .attention_bias_key = "attention_bias",
            .is_gemma = true,
        },
    .heads[HEAD_TOKEN] = llama_token_logits,
    SHARED_MEMBERS,
};

/* Transformers has no class with a token head for it. */
const Family GEMMA3_FAMILY = {
    .model_type = "gemma3_text",
    .class_prefix = "Gemma3",
    .irregular_classes = {[HEAD_SEQUENCE] = "Gemma3TextForSequenceClassification",
                          [HEAD_EMBEDDING] = "Gemma3TextModel"},
    .name = "Gemma 3",
    .example = "google/gemma-3-1b-it",
    .overflows_in_fp16 = true,
    .variant =
        &(const LlamaVariant){
            .defaults = {GEMMA_DEFAULTS, .vocabulary = 262208, .length = 131072, .theta = 1e6},
            .windows = WINDOWS_BY_PATTERN,
            .attention_bias_key = "attention_bias",
            .normalises_heads = true,
            .has_local_rotary = true,
            .is_gemma = true,
        },
    SHARED_MEMBERS,
};
