#include "model/t5/generation.h"

#include "model/t5/bias.h"
#include "model/t5/stack.h"

static const char *const CACHED[] = {"k", "v"};
enum { PER_LAYER = COUNT_OF(CACHED) };

static size_t cache_count(const ModelConfig *config) {
    return (size_t)t5_config(config)->decoder_layers * PER_LAYER;
}

static Dims cache_dims(const ModelConfig *config, CacheSize size, AttentionKind kind) {
    return kv_cache_dims(size, kind, config->heads, t5_config(config)->head_size);
}

static void prefill(Scope model, const ModelConfig *config, CacheSize size, NewSources inputs,
                    Tensor *sources) {
    RowPlaces rows = {inputs.segments, inputs.positions, tensor_convert(inputs.tokens, DTYPE_U32)};
    Tensor encoded = t5_encode(model, config, inputs.tokens, rows);
    CachePlaces places = kv_cache_source_places(size, inputs);
    for (size_t i = 0; i < cache_count(config); i++) {
        Scope module = t5_decoder_module(model, ATTEND_SOURCE, (int)(i / PER_LAYER));
        sources[i] = kv_cache_store(sources[i], places,
                                    t5_project(module, config, CACHED[i % PER_LAYER], encoded));
    }
}

typedef struct {
    const ModelConfig *config;
    const Tensor *sources;
    Tensor *past;
    CachePlaces places; /* of this step's keys and values */
    Tensor biases[ATTEND_KINDS];
} Step;

static Tensor attend_to_cache(void *context, Scope module, AttentionKind kind, int layer,
                              Tensor x) {
    const Step *step = context;
    size_t first = (size_t)layer * PER_LAYER;
    for (size_t i = 0; kind == ATTEND_SELF && i < PER_LAYER; i++) {
        step->past[first + i] = kv_cache_store(step->past[first + i], step->places,
                                               t5_project(module, step->config, CACHED[i], x));
    }
    const Tensor *cached = (kind == ATTEND_SELF ? step->past : step->sources) + first;
    return kv_cache_attend(module, t5_project(module, step->config, "q", x), 0,
                           &(CachePart){cached[0], cached[1], step->biases[kind]}, 1);
}

/* [slots, heads, 1, 1, length] */
static Tensor position_bias(Scope model, const ModelConfig *config, CacheSize size,
                            NextTokens next) {
    Tensor offsets = tensor_subtract(graph_iota(model.graph, DTYPE_I32, size.length),
                                     layer_column(next.positions));
    Tensor bias = t5_bias_at(scope_enter(model, "decoder"), config, true,
                             tensor_reshape(offsets, DIMS(size.slots * size.length)), size.length);
    return tensor_transpose(
        tensor_reshape(bias, DIMS(config->heads, size.slots, 1, 1, size.length)),
        DIMS(1, 0, 2, 3, 4));
}

static Tensor advance(Scope model, const ModelConfig *config, CacheSize size, NextTokens next,
                      const Tensor *sources, Tensor *past) {
    Step step = {.config = config, .sources = sources, .past = past};
    step.places = kv_cache_next_places(size, next);
    step.biases[ATTEND_SELF] =
        kv_cache_past_bias(size, next, position_bias(model, config, size, next));
    step.biases[ATTEND_SOURCE] = kv_cache_source_bias(size, next);
    States states = t5_decode(model, config, next.tokens, NULL, (Attender){attend_to_cache, &step});
    return t5_logits(model, config, states, 0);
}

const Generation T5_GENERATION = {cache_count, cache_dims, prefill, advance};
