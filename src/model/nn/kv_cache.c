#include "model/nn/kv_cache.h"

#include "model/nn/attention.h"
#include "model/nn/layers.h"

Dims kv_cache_dims(CacheSize size, AttentionKind kind, int64_t heads, int64_t head_size) {
    return DIMS(size.slots, heads,
                kind == ATTEND_SELF ? size.beams * size.length : size.source_length, head_size);
}

CachePlaces kv_cache_source_places(CacheSize size, NewSources sources) {
    /* Padding gets a slot past the last, and writes there are dropped. */
    Tensor slots = tensor_select(
        tensor_compare(sources.segments, EQUAL, tensor_scalar(sources.segments, 0)),
        tensor_scalar(sources.segments, (double)size.slots), tensor_plus(sources.segments, -1));
    return (CachePlaces){slots, sources.positions};
}

/* A beam's token at a position has the entry beam x length + position. */
CachePlaces kv_cache_next_places(CacheSize size, NextTokens next) {
    Graph *graph = tensor_graph(next.positions);
    Tensor slots = tensor_broadcast(graph_iota(graph, DTYPE_I32, size.slots),
                                    DIMS(size.slots, size.beams), DIMS(0));
    Tensor entries =
        tensor_add(layer_column(next.positions),
                   tensor_times(graph_iota(graph, DTYPE_I32, size.beams), (double)size.length));
    return (CachePlaces){slots, entries};
}

Tensor kv_cache_store(Tensor array, CachePlaces places, Tensor values) {
    int64_t heads = tensor_size(array, 1);
    int64_t width = tensor_size(array, 3);
    int64_t count = (int64_t)dims_product(tensor_shape(values).dims) / width;
    Tensor lanes = tensor_add(tensor_times(layer_column(places.slots), (double)heads),
                              graph_iota(tensor_graph(array), DTYPE_I32, heads));
    Tensor rows = tensor_add(tensor_times(lanes, (double)tensor_size(array, 2)),
                             layer_column(places.entries));
    Shape shape = tensor_shape(array);
    Tensor table = tensor_reshape(array, DIMS((int64_t)dims_product(shape.dims) / width, width));
    table =
        tensor_set_rows(table, tensor_reshape(rows, DIMS(count)),
                        tensor_reshape(tensor_convert(values, shape.dtype), DIMS(count, width)));
    return tensor_reshape(table, shape.dims);
}

static Tensor hide_unless(Tensor visible, Tensor bias) {
    return tensor_select(visible, bias, tensor_scalar(bias, HIDDEN_SCORE));
}

Tensor kv_cache_source_bias(CacheSize size, NextTokens next) {
    Graph *graph = tensor_graph(next.source_lengths);
    return hide_unless(
        tensor_compare(graph_iota(graph, DTYPE_I32, size.source_length), LESS,
                       tensor_reshape(next.source_lengths, DIMS(size.slots, 1, 1, 1))),
        graph_constant(graph, DTYPE_F32, 0));
}

Tensor kv_cache_past_bias(CacheSize size, NextTokens next, Tensor by_position) {
    Tensor is_ancestor = tensor_compare(
        tensor_reshape(next.ancestors, DIMS(size.slots, 1, size.beams, 1, size.length)), EQUAL,
        layer_column(graph_iota(tensor_graph(by_position), DTYPE_I32, size.beams)));
    return tensor_reshape(
        hide_unless(is_ancestor, by_position),
        DIMS(size.slots, tensor_size(by_position, 1), size.beams, size.beams * size.length));
}

Tensor kv_cache_attend(Scope scope, Tensor query, double cap, const CachePart *parts,
                       size_t count) {
    Dims dims = tensor_shape(parts[0].keys).dims;
    int64_t slots = dims.at[0];
    int64_t heads = tensor_size(query, -2);
    int64_t beams = (int64_t)dims_product(tensor_shape(query).dims) / (slots * heads * dims.at[3]);
    /* The heads that share keys count as further queries, so the cache is read once. */
    Tensor by_head = tensor_transpose(
        tensor_reshape(tensor_convert(query, scope.compute), DIMS(slots, beams, heads, dims.at[3])),
        DIMS(0, 2, 1, 3));
    dims.at[2] = heads / dims.at[1] * beams;
    Tensor queries = tensor_reshape(by_head, dims);
    Tensor scores[ATTEND_KINDS];
    Tensor highest = NULL;
    for (size_t i = 0; i < count; i++) {
        Tensor products =
            tensor_convert(tensor_einsum("shqd,shed->shqe", queries, parts[i].keys), DTYPE_F32);
        products = tensor_reshape(products, DIMS(slots, heads, beams, tensor_size(products, 3)));
        scores[i] = tensor_add(layer_soft_cap(products, cap), parts[i].bias);
        Tensor own = layer_per_token(tensor_max(scores[i], DIMS(3)));
        highest = highest ? tensor_maximum(highest, own) : own;
    }
    Tensor total = NULL;
    for (size_t i = 0; i < count; i++) {
        scores[i] = tensor_exp(tensor_subtract(scores[i], highest));
        Tensor own = layer_per_token(tensor_sum(scores[i], DIMS(3)));
        total = total ? tensor_add(total, own) : own;
    }
    Tensor mixed = NULL;
    for (size_t i = 0; i < count; i++) {
        Tensor weights =
            tensor_reshape(tensor_convert(tensor_divide(scores[i], total), scope.compute),
                           DIMS(slots, dims.at[1], dims.at[2], tensor_size(scores[i], 3)));
        Tensor own = tensor_einsum("shqe,shed->shqd", weights, parts[i].values);
        mixed = mixed ? tensor_add(mixed, own) : own;
    }
    return tensor_reshape(
        tensor_transpose(tensor_reshape(mixed, tensor_shape(by_head).dims), DIMS(0, 2, 1, 3)),
        tensor_shape(query).dims);
}
