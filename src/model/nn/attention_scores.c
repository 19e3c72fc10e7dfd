#include "model/nn/attention_scores.h"

#include "model/nn/layers.h"

/* These two lay a [rows, length] tensor along the scores. */
static Tensor of_query(Tensor x) {
    return tensor_reshape(x, DIMS(tensor_size(x, 0), 1, tensor_size(x, 1), 1));
}

static Tensor of_key(Tensor x) {
    return tensor_reshape(x, DIMS(tensor_size(x, 0), 1, 1, tensor_size(x, 1)));
}

Tensor along_scores(Tensor x) {
    return layer_per_token(x);
}

Tensor along_values(Tensor x) {
    return layer_per_token(tensor_transpose(x, DIMS(0, 2, 1)));
}

/* [rows, heads, n, 2n] by offset -> [rows, heads, n, n] by place. The lines are joined and cut
 * again one element shorter, which shifts each by one place from the line before. */
static Tensor skew(Tensor x) {
    int64_t rows = tensor_size(x, 0);
    int64_t heads = tensor_size(x, 1);
    int64_t n = tensor_size(x, 2);
    Tensor joined =
        tensor_slice(tensor_reshape(x, DIMS(rows, heads, 2 * n * n)), 2, n - 1, 2 * n * n - 1);
    return tensor_slice(tensor_reshape(joined, DIMS(rows, heads, n, 2 * n - 1)), 3, 0, n);
}

static Tensor relative_product(Tensor tokens, Tensor by_offset) {
    return tensor_convert(skew(tensor_einsum("rthd,nhd->rhtn", tokens, by_offset)), DTYPE_F32);
}

static Tensor add_relative_terms(Tensor scores, Attention attention) {
    RelativeTerms terms = attention.relative;
    if (terms.bias) {
        int64_t length = tensor_size(scores, 2);
        Dims dims = DIMS(1, tensor_size(scores, 1), length, 2 * length);
        Tensor copies =
            tensor_broadcast(tensor_transpose(terms.bias, DIMS(1, 0)), dims, DIMS(1, 3));
        scores = tensor_add(scores, skew(copies));
    }
    if (terms.keys) {
        scores = tensor_add(scores, relative_product(attention.query, terms.keys));
    }
    if (terms.queries) {
        Tensor by_key = relative_product(attention.key, terms.queries);
        scores = tensor_add(scores, tensor_transpose(by_key, DIMS(0, 1, 3, 2)));
    }
    return scores;
}

static Tensor hide_unless(Tensor visible, Tensor scores) {
    return tensor_select(visible, scores, tensor_scalar(scores, HIDDEN_SCORE));
}

static Tensor hide_beyond(Tensor distances, int64_t limit, Tensor scores) {
    return hide_unless(tensor_compare(tensor_scalar(distances, (double)limit), AT_LEAST, distances),
                       scores);
}

Tensor attention_scores(Attention attention, RowPlaces rows, Tensor lead) {
    Graph *graph = tensor_graph(lead);
    Tensor scores =
        tensor_convert(tensor_einsum("rqhd,rkhd->rhqk", attention.query, attention.key), DTYPE_F32);
    scores = add_relative_terms(layer_soft_cap(scores, attention.cap), attention);
    Tensor offsets =
        tensor_subtract(tensor_add(graph_iota(graph, DTYPE_I32, tensor_size(scores, 3)), lead),
                        layer_column(graph_iota(graph, DTYPE_I32, tensor_size(scores, 2))));
    if (attention.causal) {
        scores = hide_beyond(offsets, 0, scores);
    }
    if (attention.window > 0) {
        scores =
            hide_beyond(tensor_maximum(offsets, tensor_negate(offsets)), attention.window, scores);
    }
    return hide_unless(
        tensor_compare(of_query(rows.segments), EQUAL, of_key(attention.attended->segments)),
        scores);
}

static Tensor drop(Scope scope, Attention attention, RowPlaces rows, Tensor weights) {
    int64_t heads = tensor_size(weights, 1);
    Tensor head = tensor_reshape(graph_iota(scope.graph, DTYPE_U32, heads), DIMS(heads, 1, 1));
    Tensor positions = tensor_convert(of_key(attention.attended->positions), DTYPE_U32);
    Tensor features = tensor_add(tensor_times(positions, (double)heads), head);
    Tensor kept = layer_dropout_mask(scope, attention.dropout, of_query(rows.keys), features);
    /* Stored, since a TPU would hash it again within each product that reads the weights. */
    kept = graph_is_for_cpu(scope.graph) ? kept : tensor_barrier(kept);
    return tensor_select(kept, weights, tensor_scalar(weights, 0));
}

Tensor attention_mix(Scope scope, Attention attention, RowPlaces rows, Tensor weights) {
    bool drops = scope.training && attention.dropout > 0;
    weights =
        tensor_convert(drops ? drop(scope, attention, rows, weights) : weights, scope.compute);
    Tensor mixed =
        tensor_convert(tensor_einsum("rhqk,rkhd->rqhd", weights, attention.value), DTYPE_F32);
    return drops ? tensor_times(mixed, 1 / (1 - attention.dropout)) : mixed;
}

/* After the product there are fewer numbers to scale, but in fp16 its sums could overflow. */
Tensor attention_mix_shares(Scope scope, Attention attention, RowPlaces rows, Tensor powers,
                            Tensor share) {
    return scope.compute == DTYPE_F16
               ? attention_mix(scope, attention, rows, tensor_multiply(powers, along_scores(share)))
               : tensor_multiply(attention_mix(scope, attention, rows, powers),
                                 along_values(share));
}
