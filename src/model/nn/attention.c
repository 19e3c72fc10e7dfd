#include "model/nn/attention.h"

#include <math.h>

#include "model/nn/layers.h"

/* Scores are [rows, heads, queries, keys]; these two lay a [rows, length] tensor along them. */
static Tensor of_query(Tensor x) {
    return tensor_reshape(x, DIMS(tensor_size(x, 0), 1, tensor_size(x, 1), 1));
}

static Tensor of_key(Tensor x) {
    return tensor_reshape(x, DIMS(tensor_size(x, 0), 1, 1, tensor_size(x, 1)));
}

static Tensor split_heads(Scope scope, Tensor x, int64_t heads, RowPlaces rows) {
    return tensor_reshape(tensor_convert(x, scope.compute),
                          DIMS(tensor_size(rows.segments, 0), tensor_size(rows.segments, 1), heads,
                               tensor_size(x, 1) / heads));
}

Tensor layer_attention(Scope scope, Attention attention, RowPlaces rows) {
    RowPlaces others = attention.attended ? *attention.attended : rows;
    Dims flat = tensor_shape(attention.query).dims;
    int64_t head_size = tensor_size(attention.query, 1) / attention.heads;
    Tensor scaled = attention.unscaled ? attention.query
                                       : tensor_times(attention.query, 1 / sqrt((double)head_size));
    Tensor query = split_heads(scope, scaled, attention.heads, rows);
    Tensor key = split_heads(scope, attention.key, attention.heads, others);
    Tensor value = split_heads(scope, attention.value, attention.heads, others);

    Tensor scores = tensor_convert(tensor_einsum("rqhd,rkhd->rhqk", query, key), DTYPE_F32);
    scores = attention.bias ? tensor_add(scores, attention.bias) : scores;
    Tensor visible = tensor_compare(of_query(rows.segments), EQUAL, of_key(others.segments));
    Tensor weights =
        layer_softmax(tensor_select(visible, scores, tensor_scalar(scores, HIDDEN_SCORE)));

    Tensor head = tensor_reshape(graph_iota(scope.graph, DTYPE_U32, attention.heads),
                                 DIMS(attention.heads, 1, 1));
    Tensor positions = tensor_convert(of_key(others.positions), DTYPE_U32);
    Tensor features = tensor_add(tensor_times(positions, (double)attention.heads), head);
    weights = layer_dropout_at(scope, weights, attention.dropout, of_query(rows.keys), features);

    Tensor context =
        tensor_einsum("rhqk,rkhd->rqhd", tensor_convert(weights, scope.compute), value);
    return tensor_reshape(context, flat);
}
