#include "model/nn/attention_kernel.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "kernel/kernel.h"
#include "model/nn/layers.h"

typedef struct {
    bool has_bias;
    char text[64];
} Settings;

bool attention_has_kernel(Scope scope, Attention attention) {
    return graph_has_kernels(scope.graph, scope.compute) && attention.cap == 0 &&
           !attention.relative.keys && !attention.relative.queries &&
           tensor_size(attention.key, 1) <= MOST_ATTENDED_KEYS;
}

/* Adds up the heads that share one of `groups`. */
static Tensor sum_groups(Tensor x, int64_t groups) {
    Dims dims = tensor_shape(x).dims;
    if (dims.at[2] == groups) {
        return x;
    }
    return tensor_sum(
        tensor_reshape(x, DIMS(dims.at[0], dims.at[1], groups, dims.at[2] / groups, dims.at[3])),
        DIMS(3));
}

static void build_gradients(const void *given, const Tensor *saved, Tensor result, Tensor g,
                            Tensor *gradients) {
    const Settings *settings = given;
    Tensor operands[ATTENTION_OPERAND_COUNT + 1] = {[ATTENTION_OPERAND_COUNT] = g};
    memcpy(operands, saved, ATTENTION_OPERAND_COUNT * sizeof *saved);
    int64_t rows = tensor_size(result, 0);
    int64_t heads = tensor_size(result, 2);
    Dims by_key = DIMS(rows, tensor_size(saved[ATTENTION_KEY], 1), heads, tensor_size(result, 3));
    Dims dims[] = {tensor_shape(result).dims, by_key, by_key,
                   DIMS(rows, heads, 2 * tensor_size(result, 1))};
    tensor_kernel("attention gradient", settings->text, operands, ATTENTION_OPERAND_COUNT + 1, dims,
                  gradients, settings->has_bias ? 4 : 3);
    for (int i = ATTENTION_QUERY; i <= ATTENTION_VALUE; i++) {
        gradients[i] = tensor_convert(sum_groups(gradients[i], tensor_size(saved[i], 2)),
                                      tensor_shape(saved[i]).dtype);
    }
    if (settings->has_bias) {
        gradients[ATTENTION_BIAS] = tensor_sum(gradients[ATTENTION_BIAS], DIMS(0));
    }
}

Tensor attend_by_kernel(Scope scope, Attention attention, RowPlaces rows) {
    bool drops = scope.training && attention.dropout > 0;
    Tensor bias = attention.relative.bias;
    Tensor unread = rows.segments;
    Tensor operands[ATTENTION_OPERAND_COUNT] = {attention.query,
                                                attention.key,
                                                attention.value,
                                                bias ? tensor_transpose(bias, DIMS(1, 0)) : unread,
                                                rows.segments,
                                                drops ? rows.keys : unread,
                                                attention.attended->segments,
                                                drops ? attention.attended->positions
                                                      : attention.attended->segments};
    Settings settings = {.has_bias = bias != NULL};
    snprintf(settings.text, sizeof settings.text, "%d %" PRId64 " %d %" PRIu32 " %" PRIu32,
             attention.causal, attention.window, settings.has_bias,
             drops ? layer_dropout_threshold(attention.dropout) : 0, layer_dropout_site(scope));
    Dims dims = tensor_shape(attention.query).dims;
    Tensor mixed = NULL;
    tensor_kernel("attention", settings.text, operands, ATTENTION_OPERAND_COUNT, &dims, &mixed, 1);
    return tensor_with_gradient(tensor_convert(mixed, scope.compute),
                                (GradientRule){build_gradients, &settings, sizeof settings},
                                operands, ATTENTION_OPERAND_COUNT);
}
