#include "model/encoder_decoder.h"

enum { PER_LAYER = PROJECT_QUERY }; /* the cache has the projections before it */

static Tensor project(Scope module, const ModelConfig *config, bool decodes, Projection projection,
                      Tensor x) {
    const Stacks *stacks = config->family->stacks;
    return stacks->project(module, stacks->shape(config, decodes), projection, x);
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
    bool decodes = packed->source != NULL;
    Attention attention = {.dropout = config->attention_dropout,
                           .scale = 1,
                           .attended = is_self ? NULL : &packed->source_rows,
                           .causal = is_self && decodes,
                           .relative.bias = is_self ? packed->bias : NULL};
    attention.query = project(module, config, decodes, PROJECT_QUERY, x);
    module.keys = is_self ? module.keys : layer_per_token(packed->source_rows.keys);
    Tensor attended = is_self ? x : packed->source;
    attention.key = project(module, config, decodes, PROJECT_KEY, attended);
    attention.value = project(module, config, decodes, PROJECT_VALUE, attended);
    return layer_attention(module, attention, packed->rows);
}

static States run_rows(Scope model, PackedRows packed, Tensor tokens) {
    const Stacks *stacks = packed.config->family->stacks;
    bool decodes = packed.source != NULL;
    int64_t length = tensor_size(tokens, 1);
    if (stacks->bias_at) {
        Tensor offsets = attention_offsets(model.graph, length);
        packed.bias = tensor_transpose(
            stacks->bias_at(model, packed.config, decodes, offsets, length), DIMS(1, 0));
    }
    StackInputs inputs = {decodes, tokens, packed.rows.positions, layer_per_token(packed.rows.keys),
                          .attender = {attend_in_rows, &packed}};
    return stacks->run(model, packed.config, inputs);
}

static Tensor encode(Scope model, const ModelConfig *config, Tensor tokens, RowPlaces rows) {
    return run_rows(model, (PackedRows){.config = config, .rows = rows}, tokens).values;
}

States encoder_decoder_body(Scope model, const ModelConfig *config, ModelInputs inputs) {
    PackedRows packed = {.config = config,
                         .rows = inputs.decoder_rows,
                         .source = encode(model, config, inputs.tokens, inputs.rows),
                         .source_rows = inputs.rows};
    States states = run_rows(model, packed, inputs.decoder_tokens);
    Tensor keys = layer_column(states.keys);
    return (States){tensor_reshape(states.values, DIMS(tensor_size(keys, 0), config->hidden)),
                    keys};
}

static size_t cache_count(const ModelConfig *config) {
    return (size_t)config->family->stacks->shape(config, true).layers * PER_LAYER;
}

static Dims cache_dims(const ModelConfig *config, CacheSize size, AttentionKind kind) {
    StackShape shape = config->family->stacks->shape(config, true);
    return kv_cache_dims(size, kind, shape.heads, shape.head_size);
}

static void prefill(Scope model, const ModelConfig *config, CacheSize size, NewSources inputs,
                    Tensor *sources) {
    RowPlaces rows = {inputs.segments, inputs.positions, tensor_convert(inputs.tokens, DTYPE_U32)};
    Tensor encoded = encode(model, config, inputs.tokens, rows);
    CachePlaces places = kv_cache_source_places(size, inputs);
    for (size_t i = 0; i < cache_count(config); i++) {
        Scope module = config->family->stacks->source_module(model, (int)(i / PER_LAYER));
        sources[i] =
            kv_cache_store(sources[i], places,
                           project(module, config, true, (Projection)(i % PER_LAYER), encoded));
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
        step->past[first + i] =
            kv_cache_store(step->past[first + i], step->places,
                           project(module, step->config, true, (Projection)i, x));
    }
    const Tensor *cached = (kind == ATTEND_SELF ? step->past : step->sources) + first;
    CachePart part = {cached[PROJECT_KEY], cached[PROJECT_VALUE], step->biases[kind]};
    return kv_cache_attend(module, project(module, step->config, true, PROJECT_QUERY, x), 0, &part,
                           1);
}

/* [slots, heads or 1, 1, 1, length] */
static Tensor position_bias(Scope model, const ModelConfig *config, CacheSize size,
                            NextTokens next) {
    const Stacks *stacks = config->family->stacks;
    Tensor offsets = tensor_subtract(graph_iota(model.graph, DTYPE_I32, size.length),
                                     layer_column(next.positions));
    offsets = tensor_reshape(offsets, DIMS(size.slots * size.length));
    Tensor bias = stacks->bias_at
                      ? stacks->bias_at(model, config, true, offsets, size.length)
                      : tensor_select(tensor_compare(offsets, GREATER, tensor_scalar(offsets, 0)),
                                      graph_constant(model.graph, DTYPE_F32, HIDDEN_SCORE),
                                      graph_constant(model.graph, DTYPE_F32, 0));
    int64_t heads = stacks->bias_at ? tensor_size(bias, 0) : 1;
    return tensor_transpose(tensor_reshape(bias, DIMS(heads, size.slots, 1, 1, size.length)),
                            DIMS(1, 0, 2, 3, 4));
}

static Tensor advance(Scope model, const ModelConfig *config, CacheSize size, NextTokens next,
                      const Tensor *sources, Tensor *past) {
    Step step = {.config = config, .sources = sources, .past = past};
    step.places = kv_cache_next_places(size, next);
    step.biases[ATTEND_SELF] =
        kv_cache_past_bias(size, next, position_bias(model, config, size, next));
    step.biases[ATTEND_SOURCE] = kv_cache_source_bias(size, next);
    Tensor positions = tensor_broadcast(next.positions, DIMS(size.slots, size.beams), DIMS(0));
    StackInputs inputs = {true, next.tokens,
                          tensor_reshape(positions, DIMS(size.slots * size.beams)),
                          .attender = {attend_to_cache, &step}};
    States states = config->family->stacks->run(model, config, inputs);
    return config->family->heads[HEAD_SEQ2SEQ](model, config, states, 0);
}

const Generation ENCODER_DECODER_GENERATION = {cache_count, cache_dims, prefill, advance};
