/* An array is [seats, heads, entries, head size]: the order in which attention reads it. */
#include "model/t5/generation.h"

#include "model/t5/bias.h"

static const char *const CACHED[] = {"k", "v"};
enum { PER_LAYER = COUNT_OF(CACHED) };

size_t t5_cache_count(const ModelConfig *config) {
    return (size_t)config->t5.decoder_layers * PER_LAYER;
}

Dims t5_cache_dims(const ModelConfig *config, CacheSize size, AttentionKind kind) {
    return DIMS(size.seats, config->heads,
                kind == ATTEND_SELF ? size.beams * size.length : size.source_length,
                config->t5.head_size);
}

/* Writes values [n, heads x head size] to an entry of a seat each. */
static Tensor store(Tensor cache, Tensor seats, Tensor entries, Tensor values) {
    int64_t heads = tensor_size(cache, 1);
    int64_t width = tensor_size(cache, 3);
    int64_t count = tensor_size(values, 0) * heads;
    Tensor lanes = tensor_add(tensor_times(layer_column(seats), (double)heads),
                              graph_iota(tensor_graph(cache), DTYPE_I32, heads));
    Tensor rows =
        tensor_add(tensor_times(lanes, (double)tensor_size(cache, 2)), layer_column(entries));
    Shape shape = tensor_shape(cache);
    Tensor table = tensor_reshape(cache, DIMS((int64_t)dims_product(shape.dims) / width, width));
    table =
        tensor_set_rows(table, tensor_reshape(rows, DIMS(count)),
                        tensor_reshape(tensor_convert(values, shape.dtype), DIMS(count, width)));
    return tensor_reshape(table, shape.dims);
}

void t5_cache_sources(Scope model, const ModelConfig *config, CacheSize size, SeatedSources inputs,
                      Tensor *sources) {
    RowPlaces rows = {inputs.segments, inputs.positions, tensor_convert(inputs.tokens, DTYPE_U32)};
    Tensor encoded = t5_encode(model, config, inputs.tokens, rows);
    /* Padding goes to a seat past the last, and so nowhere. */
    Tensor seats = tensor_select(
        tensor_compare(inputs.segments, EQUAL, tensor_scalar(inputs.segments, 0)),
        tensor_scalar(inputs.segments, (double)size.seats), tensor_plus(inputs.segments, -1));
    for (size_t i = 0; i < t5_cache_count(config); i++) {
        Scope module = t5_decoder_module(model, ATTEND_SOURCE, (int)(i / PER_LAYER));
        sources[i] = store(sources[i], seats, inputs.positions,
                           t5_project(module, config, CACHED[i % PER_LAYER], encoded));
    }
}

typedef struct {
    const ModelConfig *config;
    CacheSize size;
    const Tensor *sources;
    Tensor *past;
    Tensor seats, entries;       /* [seats, beams]: where this step's keys and values go */
    Tensor biases[ATTEND_KINDS]; /* they broadcast against [seats, heads, beams, entries] */
} Step;

static Tensor attend_to_cache(void *context, Scope module, AttentionKind kind, int layer,
                              Tensor x) {
    const Step *step = context;
    const ModelConfig *config = step->config;
    size_t first = (size_t)layer * PER_LAYER;
    for (size_t i = 0; kind == ATTEND_SELF && i < PER_LAYER; i++) {
        step->past[first + i] = store(step->past[first + i], step->seats, step->entries,
                                      t5_project(module, config, CACHED[i], x));
    }
    const Tensor *cached = (kind == ATTEND_SELF ? step->past : step->sources) + first;
    Tensor flat = tensor_convert(t5_project(module, config, "q", x), module.compute);
    Tensor query = tensor_reshape(
        flat, DIMS(step->size.seats, step->size.beams, config->heads, config->t5.head_size));
    Tensor scores = tensor_convert(tensor_einsum("sbhd,shed->shbe", query, cached[0]), DTYPE_F32);
    Tensor weights = layer_softmax(tensor_add(scores, step->biases[kind]));
    return tensor_reshape(
        tensor_einsum("shbe,shed->sbhd", tensor_convert(weights, module.compute), cached[1]),
        tensor_shape(flat).dims);
}

static Tensor hide_unless(Tensor visible, Tensor bias) {
    return tensor_select(visible, bias, tensor_scalar(bias, HIDDEN_SCORE));
}

/* A seat's entries go position by position within beam by beam. */
static Tensor past_bias(Scope model, const ModelConfig *config, CacheSize size, NextTokens next) {
    Tensor offsets = tensor_subtract(graph_iota(model.graph, DTYPE_I32, size.length),
                                     layer_column(next.positions));
    Tensor bias = t5_bias_at(scope_enter(model, "decoder"), config, true,
                             tensor_reshape(offsets, DIMS(size.seats * size.length)), size.length);
    bias =
        tensor_transpose(tensor_reshape(bias, DIMS(config->heads, size.seats, 1, 1, size.length)),
                         DIMS(1, 0, 2, 3, 4));
    Tensor is_ancestor = tensor_compare(
        tensor_reshape(next.ancestors, DIMS(size.seats, 1, size.beams, 1, size.length)), EQUAL,
        layer_column(graph_iota(model.graph, DTYPE_I32, size.beams)));
    return tensor_reshape(hide_unless(is_ancestor, bias),
                          DIMS(size.seats, config->heads, size.beams, size.beams * size.length));
}

Tensor t5_cache_advance(Scope model, const ModelConfig *config, CacheSize size, NextTokens next,
                        const Tensor *sources, Tensor *past) {
    Graph *graph = model.graph;
    Step step = {.config = config, .size = size, .sources = sources, .past = past};
    step.seats = tensor_broadcast(graph_iota(graph, DTYPE_I32, size.seats),
                                  DIMS(size.seats, size.beams), DIMS(0));
    step.entries =
        tensor_add(layer_column(next.positions),
                   tensor_times(graph_iota(graph, DTYPE_I32, size.beams), (double)size.length));
    step.biases[ATTEND_SELF] = past_bias(model, config, size, next);
    step.biases[ATTEND_SOURCE] =
        hide_unless(tensor_compare(graph_iota(graph, DTYPE_I32, size.source_length), LESS,
                                   tensor_reshape(next.source_lengths, DIMS(size.seats, 1, 1, 1))),
                    graph_constant(graph, DTYPE_F32, 0));
    States states = t5_decode(model, config, next.tokens, NULL, (Attender){attend_to_cache, &step});
    return t5_logits(model, config, states, 0);
}
