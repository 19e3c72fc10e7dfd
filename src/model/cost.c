#include "model/cost.h"

#include <math.h>

#include "kernel/kernel.h"
#include "model/nn/attention.h"

/* For one query: the keys that it is multiplied with, and those whose scores are kept. */
typedef struct {
    double visited, kept;
    bool in_blocks, by_kernel;
} Keys;

/* Blocks are counted as if one example filled the row, though they mostly skip the others. */
static Keys count_keys(MicroStep step, size_t queries, size_t keys, int64_t window, bool causal) {
    bool by_kernel = step.has_kernels && keys <= MOST_ATTENDED_KEYS;
    double block = by_kernel
                       ? MOST_QUERIES
                       : (double)attention_block(step.is_for_cpu, (int64_t)queries, (int64_t)keys);
    double all = (double)keys / (by_kernel ? fmax(step.examples_per_row, 1) : 1);
    if (block == 0) {
        return (Keys){all, .kept = all};
    }
    double grain = by_kernel ? 1 : block;
    double reach = window > 0 ? ceil((double)window / grain) * grain : all;
    double visited = fmin(all, causal ? fmin((all + block) / 2, reach + block) : 2 * reach + block);
    /* The gradients compute the scores again: a seventh product beside the usual six. */
    return (Keys){visited * 7 / 6, 0, !by_kernel, by_kernel};
}

Cost cost_of_stack(const ModelConfig *config, MicroStep step, StackSize stack) {
    double hidden = (double)config->hidden;
    double inner = (double)config->intermediate;
    double layers = (double)stack.layers;
    double length = (double)stack.length;
    double source = (double)stack.source_length;
    Keys own = count_keys(step, stack.length, stack.length, stack.window, stack.causal);
    Keys others = count_keys(step, stack.length, stack.source_length, 0, false);

    /* Multiplications in one layer and row, divided by `hidden`. Each takes two operations forward,
     * four backward, and two more if the layer is computed again. */
    double queries = config->head_size > 0 ? (double)(config->heads * config->head_size) : hidden;
    double keys = config->head_size > 0 ? (double)(config->key_heads * config->head_size) : hidden;
    double weights = length * (2 * (queries + keys) + (stack.gated ? 3 : 2) * inner);
    double attention = length * 2 * own.visited * queries / hidden;
    if (stack.source_length > 0) {
        weights += 2 * (length + source) * hidden;
        attention += length * 2 * others.visited;
    }
    double scale = (double)step.rows * layers * hidden;
    double flops = (step.recomputes ? 8 : 6) * scale * (weights + attention);

    /* Bytes for one token. Recomputing keeps each layer's input, and all of two layers. */
    double size = (double)dtype_size(step.compute);
    double layer = size * (8 * hidden + 2 * inner) +
                   (2 + size) * (double)config->heads * (own.kept + others.kept);
    double token =
        step.recomputes ? layers * size * hidden + fmin(layers, 2) * layer : layers * layer;
    return (Cost){flops, (double)step.rows * length * token, own.in_blocks || others.in_blocks,
                  own.by_kernel, 2 * scale * weights};
}

Cost cost_add(Cost a, Cost b) {
    return (Cost){a.flops + b.flops, a.activation_bytes + b.activation_bytes,
                  a.has_loops || b.has_loops, a.attends_by_kernel || b.attends_by_kernel,
                  a.weight_flops + b.weight_flops};
}

/* Gradients go back only as far as the first parameter that trains, and a frozen weight has none of
 * its own. LoRA's factors add their products. Each of these counts by its share of the weights. */
Cost cost_with_frozen(Cost body, const Parameters *parameters, MicroStep step) {
    double all = 0;
    double reached = 0;
    double frozen = 0; /* of those that are reached */
    double factors = 0;
    bool is_reached = false;
    for (size_t i = 0; i < parameters_count(parameters); i++) {
        const Parameter *parameter = parameters_at(parameters, i);
        double size = parameter->in_layer ? (double)dims_product(parameter->dims) : 0;
        is_reached |= !parameter->frozen;
        if (parameter->is_factor) {
            factors += size;
        } else if (parameter->is_linear) {
            all += size;
            reached += is_reached ? size : 0;
            frozen += is_reached && parameter->frozen ? size : 0;
        }
    }
    double passes = step.recomputes ? 4 : 3;
    double unreached = body.flops * (passes - 1) / passes * (all - reached);
    body.flops += (body.weight_flops * (passes * factors - frozen) - unreached) / fmax(all, 1);
    return body;
}
