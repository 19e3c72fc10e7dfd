#include "model/nn/attention.h"

#include <math.h>

#include "model/nn/attention_scores.h"
#include "model/nn/layers.h"

Tensor attention_offsets(Graph *graph, int64_t length) {
    return tensor_plus(graph_iota(graph, DTYPE_I32, 2 * length), (double)(1 - length));
}

static Tensor attend_at_once(Scope scope, Attention attention, RowPlaces rows) {
    Tensor scores = attention_scores(attention, rows, graph_constant(scope.graph, DTYPE_I32, 0));
    if (scope.compute == DTYPE_F16) { /* a sum of many values could overflow */
        return attention_mix(scope, attention, rows, layer_softmax(scores));
    }
    /* Softmax divides after the product, where there are fewer numbers. */
    Tensor highest = tensor_max(tensor_stop_gradient(scores), DIMS(3));
    Tensor powers = tensor_exp(tensor_subtract(scores, along_scores(highest)));
    Tensor share = tensor_divide(tensor_scalar(powers, 1), tensor_sum(powers, DIMS(3)));
    return tensor_multiply(attention_mix(scope, attention, rows, powers), along_values(share));
}

/* x may be NULL. */
static Tensor operand(Scope scope, Tensor x, double scale) {
    return x ? tensor_convert(scale == 1 ? x : tensor_times(x, scale), scope.compute) : NULL;
}

Tensor layer_attention(Scope scope, Attention attention, RowPlaces rows) {
    double scale =
        attention.scale > 0 ? attention.scale : 1 / sqrt((double)tensor_size(attention.query, 3));
    attention.query = operand(scope, attention.query, scale);
    attention.key = operand(scope, attention.key, 1);
    attention.value = operand(scope, attention.value, 1);
    attention.relative.queries = operand(scope, attention.relative.queries, scale);
    attention.relative.keys = operand(scope, attention.relative.keys, 1);
    attention.attended = attention.attended ? attention.attended : &rows;
    return tensor_convert(attend_at_once(scope, attention, rows), scope.compute);
}
