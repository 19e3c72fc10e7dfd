#include "model/nn/attention.h"

#include <math.h>

#include "model/nn/attention_blocks.h"
#include "model/nn/attention_kernel.h"
#include "model/nn/attention_scores.h"

Tensor attention_offsets(Graph *graph, int64_t length) {
    return tensor_plus(graph_iota(graph, DTYPE_I32, 2 * length), (double)(1 - length));
}

/* On a CPU, blocks take about half as long again for the pairs that they visit, which a packed row
 * makes up for from this length on. The sizes for accelerators, where a pass of a loop costs more,
 * are not measured. */
AttentionLimits attention_limits(bool is_for_cpu) {
    return is_for_cpu ? (AttentionLimits){.at_once = 768, .block = 128}
                      : (AttentionLimits){.at_once = 1024, .block = 512};
}

int64_t attention_block(bool is_for_cpu, int64_t queries, int64_t keys) {
    AttentionLimits limits = attention_limits(is_for_cpu);
    return queries * keys > limits.at_once * limits.at_once ? limits.block : 0;
}

static Tensor attend_at_once(Scope scope, Attention attention, RowPlaces rows) {
    Tensor scores = attention_scores(attention, rows, graph_constant(scope.graph, DTYPE_I32, 0));
    Tensor highest = tensor_max(tensor_stop_gradient(scores), DIMS(3));
    Tensor powers = tensor_exp(tensor_subtract(scores, along_scores(highest)));
    Tensor share = tensor_divide(tensor_scalar(powers, 1), tensor_sum(powers, DIMS(3)));
    return attention_mix_shares(scope, attention, rows, powers, share);
}

/* x may be NULL. */
static Tensor operand(Scope scope, Tensor x, double scale) {
    return x ? tensor_convert(scale == 1 ? x : tensor_times(x, scale), scope.compute) : NULL;
}

static Tensor repeat_heads(Tensor x, int64_t heads) {
    Dims dims = tensor_shape(x).dims;
    if (dims.at[2] == heads) {
        return x;
    }
    Dims runs = DIMS(dims.at[0], dims.at[1], dims.at[2], heads / dims.at[2], dims.at[3]);
    dims.at[2] = heads;
    return tensor_reshape(tensor_broadcast(x, runs, DIMS(0, 1, 2, 4)), dims);
}

double attention_scale(Attention attention) {
    return attention.scale > 0 ? attention.scale
                               : 1 / sqrt((double)tensor_size(attention.query, 3));
}

Tensor layer_attention(Scope scope, Attention attention, RowPlaces rows) {
    double scale = attention_scale(attention);
    attention.query = operand(scope, attention.query, scale);
    attention.key = operand(scope, attention.key, 1);
    attention.value = operand(scope, attention.value, 1);
    attention.relative.queries = operand(scope, attention.relative.queries, scale);
    attention.relative.keys = operand(scope, attention.relative.keys, 1);
    attention.attended = attention.attended ? attention.attended : &rows;
    if (attention.block == 0 && attention_has_kernel(scope, attention)) {
        return attend_by_kernel(scope, attention, rows);
    }
    attention.key = repeat_heads(attention.key, tensor_size(attention.query, 2));
    attention.value = repeat_heads(attention.value, tensor_size(attention.query, 2));
    int64_t block = attention.block > 0 ? attention.block
                                        : attention_block(graph_is_for_cpu(scope.graph),
                                                          tensor_size(attention.query, 1),
                                                          tensor_size(attention.key, 1));
    return block > 0 ? attend_in_blocks(scope, attention, rows, block)
                     : tensor_convert(attend_at_once(scope, attention, rows), scope.compute);
}
