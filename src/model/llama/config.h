/* The config.json of Llama and its relatives, as Transformers 4 and 5 write it. */
#ifndef PACKTRAIN_MODEL_LLAMA_CONFIG_H
#define PACKTRAIN_MODEL_LLAMA_CONFIG_H

#include "model/family.h"
#include "model/nn/rotary.h"

/* Which layers have a window, unless config.json lists them. */
typedef enum {
    WINDOWS_NEVER,
    WINDOWS_ON_REQUEST, /* the upper ones, if use_sliding_window */
    WINDOWS_ALTERNATE,
    WINDOWS_BY_PATTERN, /* all but the last of each sliding_window_pattern */
} WindowRule;

/* How a relative differs from Llama. */
typedef struct {
    /* For keys that config.json lacks. A size of 0 follows from the others, and a cap of 0 is none.
     */
    struct {
        int64_t vocabulary, hidden, intermediate, layers, heads, key_heads, head_size, length;
        int64_t pad_token, start_token, end_token;
        double theta, score_cap, logit_cap;
    } defaults;
    WindowRule windows;
    const char *attention_bias_key, *feed_forward_bias_key; /* NULL if there is never one */
    bool biases_inputs;    /* the query, key and value always have a bias */
    bool normalises_heads; /* each head of the query and the key, before it is rotated */
    bool has_local_rotary; /* layers with a window have frequencies of their own */
    /* Gemma's layers: norms that scale around one, also after each branch; scaled embeddings; a
     * stated scale of the scores; capped logits. */
    bool is_gemma;
} LlamaVariant;

typedef struct {
    bool has_window[MAX_LAYERS];
    int64_t window;     /* the keys that a query sees in such a layer, with its own */
    Rotary rotaries[2]; /* by has_window */
    double score_scale, score_cap, logit_cap; /* 0 for the usual scale, and for no cap */
    bool input_bias, output_bias, feed_forward_bias, token_head_bias;
} LlamaConfig;

const LlamaConfig *llama_config(const ModelConfig *config);
const LlamaVariant *llama_variant(const ModelConfig *config);

bool llama_read_config(ConfigReader *reader, ModelConfig *config);
void llama_hash_config(const ModelConfig *config, Hash *hash);
bool llama_write_defaults(const ModelConfig *config, json_t *json);

#endif
