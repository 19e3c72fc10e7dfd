#include "model/decoder_generation.h"

enum { KEYS, VALUES, PER_LAYER };

static size_t cache_count(const ModelConfig *config) {
    return (size_t)config->layers * PER_LAYER;
}

static Dims cache_dims(const ModelConfig *config, CacheSize size, AttentionKind kind) {
    return kv_cache_dims(size, kind, config->key_heads, config->head_size);
}

/* Returns the layer's part of `arrays`. */
static const Tensor *store(Tensor *arrays, CachePlaces places, int layer, Attention attention) {
    Tensor *own = arrays + (size_t)layer * PER_LAYER;
    own[KEYS] = kv_cache_store(own[KEYS], places, attention.key);
    own[VALUES] = kv_cache_store(own[VALUES], places, attention.value);
    return own;
}

typedef struct {
    RowPlaces rows;
    CachePlaces places;
    Tensor *sources;
} Prefill;

static Tensor store_and_attend(void *context, Scope module, int layer, Attention attention) {
    const Prefill *prefill = context;
    store(prefill->sources, prefill->places, layer, attention);
    return layer_attention(module, attention, prefill->rows);
}

/* No logits are made here: the first step is given the prompt's last token again. */
static void prefill(Scope model, const ModelConfig *config, CacheSize size, NewSources inputs,
                    Tensor *sources) {
    Prefill state = {
        .rows = {inputs.segments, inputs.positions, tensor_convert(inputs.tokens, DTYPE_U32)},
        .places = kv_cache_source_places(size, inputs)};
    state.sources = sources;
    config->family->body(model, config,
                         (ModelInputs){.tokens = inputs.tokens,
                                       .rows = state.rows,
                                       .hook = {store_and_attend, &state}});
}

typedef struct {
    CacheSize size;
    NextTokens next;
    CachePlaces places; /* of this step's keys and values */
    const Tensor *sources;
    Tensor *past;
} Step;

/* Of the `count` keys from position 0 on, a query at `positions` [slots] sees those up to its own,
 * within the window. Gives `otherwise` there, and has the shape [slots, 1, 1, count]. */
static Tensor window_bias(Tensor positions, int64_t count, int64_t window, Tensor otherwise) {
    Tensor distances =
        tensor_subtract(tensor_reshape(positions, DIMS(tensor_size(positions, 0), 1, 1, 1)),
                        graph_iota(tensor_graph(positions), DTYPE_I32, count));
    Tensor hidden = tensor_scalar(otherwise, HIDDEN_SCORE);
    Tensor bias = tensor_select(tensor_compare(distances, LESS, tensor_scalar(distances, 0)),
                                hidden, otherwise);
    return window == 0 ? bias
                       : tensor_select(tensor_compare(distances, GREATER,
                                                      tensor_scalar(distances, (double)window)),
                                       hidden, bias);
}

static Tensor attend_to_cache(void *context, Scope module, int layer, Attention attention) {
    const Step *step = context;
    CacheSize size = step->size;
    NextTokens next = step->next;
    const Tensor *prompt = step->sources + (size_t)layer * PER_LAYER;
    const Tensor *text = store(step->past, step->places, layer, attention);
    Tensor prompt_bias =
        window_bias(tensor_add(next.source_lengths, next.positions), size.source_length,
                    attention.window, kv_cache_source_bias(size, next));
    Tensor by_position = window_bias(next.positions, size.length, attention.window,
                                     graph_constant(module.graph, DTYPE_F32, 0));
    Tensor text_bias = kv_cache_past_bias(
        size, next, tensor_reshape(by_position, DIMS(size.slots, 1, 1, 1, size.length)));
    const CachePart parts[] = {{prompt[KEYS], prompt[VALUES], prompt_bias},
                               {text[KEYS], text[VALUES], text_bias}};
    return kv_cache_attend(module, tensor_times(attention.query, attention_scale(attention)),
                           attention.cap, parts, COUNT_OF(parts));
}

/* The body sees a row for each cache slot, with a token for each beam. */
static Tensor advance(Scope model, const ModelConfig *config, CacheSize size, NextTokens next,
                      const Tensor *sources, Tensor *past) {
    Step step = {size, next, kv_cache_next_places(size, next), sources, NULL};
    step.past = past;
    Dims dims = DIMS(size.slots, size.beams);
    ModelInputs inputs = {.tokens = tensor_reshape(next.tokens, dims),
                          .hook = {attend_to_cache, &step}};
    inputs.rows.positions =
        tensor_broadcast(tensor_add(next.source_lengths, next.positions), dims, DIMS(0));
    inputs.rows.keys = tensor_convert(inputs.tokens, DTYPE_U32);
    States states = config->family->body(model, config, inputs);
    states.values = tensor_reshape(states.values, DIMS(size.slots * size.beams, config->hidden));
    model.in_head = true;
    return config->family->heads[HEAD_NEXT_TOKEN](model, config, states, 0);
}

const Generation DECODER_GENERATION = {cache_count, cache_dims, prefill, advance};
