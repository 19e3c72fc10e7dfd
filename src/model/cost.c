#include "model/cost.h"

#include <math.h>

Cost cost_of_stack(const ModelConfig *config, MicroStep step, StackSize stack) {
    double hidden = (double)config->hidden;
    double inner = (double)config->intermediate;
    double layers = (double)stack.layers;
    double length = (double)stack.length;
    double source = (double)stack.source_length;

    /* Multiplications in one layer and row, divided by `hidden`. Each takes two operations forward,
     * four backward, and two more if the layer is computed again. */
    double products = length * (4 * hidden + (stack.gated ? 3 : 2) * inner + 2 * length);
    if (stack.source_length > 0) {
        products += length * (2 * hidden + 2 * source) + 2 * source * hidden;
    }
    double flops = (step.recomputes ? 8 : 6) * (double)step.rows * layers * products * hidden;

    /* Bytes for one token. Recomputing keeps each layer's input, and all of two layers. */
    double size = (double)dtype_size(step.compute);
    double layer =
        size * (8 * hidden + 2 * inner) + (2 + size) * (double)config->heads * (length + source);
    double token =
        step.recomputes ? layers * size * hidden + fmin(layers, 2) * layer : layers * layer;
    return (Cost){flops, (double)step.rows * length * token};
}

Cost cost_add(Cost a, Cost b) {
    return (Cost){a.flops + b.flops, a.activation_bytes + b.activation_bytes};
}
