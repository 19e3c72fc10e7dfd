#include "plan/time_model.h"

#include <math.h>

#include "base/sizes.h"

/* For a model of width 768. */
static const struct {
    size_t length_multiple;
    double weight_traffic; /* reading all weights and writing their gradients once */
    double compile;
    size_t beams;
} COSTS[PLATFORM_COUNT] = {
    [PLATFORM_TPU] = {128, 800, 1e7, 256},
    [PLATFORM_CUDA] = {32, 800, 1e7, 256},
    [PLATFORM_CPU] = {8, 40, 4e3, 48},
};

/* A layer has 2 x hidden x span weights. */
static double span_of(const ModelConfig *config) {
    return (double)(2 * config->hidden + config->intermediate);
}

/* Attention multiplies as if a layer had 2 x hidden x length more weights, but in small products
 * and with a softmax, at about a third of the speed. The CPU's kernel multiplies only within
 * examples, which is the same in every layout. A long row then costs little but the search for
 * them. */
static double attention_length(const ProgramSpec *spec) {
    double span = span_of(&spec->model->config);
    return spec_cost(spec).attends_by_kernel ? 20 * span : span / 3;
}

LayoutRequest time_model_request(const Plan *plan, size_t batch) {
    Hardware hardware = plan->hardware;
    const Model *model = plan->spec.model;
    const ModelConfig *config = &model->config;
    double layer_size = 2 * (double)config->hidden * span_of(config);
    double all_per_layers =
        (double)parameters_total_size(&model->parameters) / (layer_size * (double)config->layers);
    double traffic = COSTS[hardware.platform].weight_traffic * all_per_layers;
    double compile = COSTS[hardware.platform].compile * 7e6 / layer_size;
    return (LayoutRequest){.devices = hardware.count,
                           .packed = plan->settings.packs,
                           .batch = batch,
                           .length_multiple = COSTS[hardware.platform].length_multiple,
                           .attention_length = attention_length(&plan->spec),
                           .target_time = all_per_layers - 1,
                           .micro_step_time = traffic,
                           .split_time = traffic,
                           /* The forward pass runs twice. */
                           .split_share = plan->spec.objective.joint_loss ? 1.0 / 3 : 0,
                           .program_time = compile,
                           .long_shape_time = compile,
                           .outlier_length = plan->settings.outlier_length};
}

size_t time_model_beams(const Plan *plan) {
    return COSTS[plan->hardware.platform].beams;
}

/* A forward pass is a third of training, and so is its compiling. This leaves the third out, so the
 * answer compares with the request's times of compiling. */
double time_model_generation(const Plan *plan, GenerationLayout layout, Sources sources) {
    LayoutRequest request = time_model_request(plan, 1);
    double length = (double)layout.length;
    double slots = (double)layout.cache.slots;
    double rounds = (double)divide_up(sources.count, layout.devices * (size_t)layout.cache.slots);

    double row_tokens = (double)layout.rows * length;
    double encodings = fmax((double)sources.tokens / (row_tokens * (double)layout.devices), rounds);
    double encoding =
        request.micro_step_time + row_tokens * (1 + length / request.attention_length);

    /* A text is taken to be as long as its source. For each of its tokens, the whole length of the
     * slot's keys and values is read, as if they were weights. */
    double text = fmin((double)sources.tokens / (double)sources.count, (double)layout.cache.length);
    double reading =
        COSTS[plan->hardware.platform].weight_traffic * length / span_of(&plan->spec.model->config);
    double decoding = request.micro_step_time +
                      slots * ((double)layout.cache.beams * request.target_time + reading);
    return encodings * encoding + rounds * text * decoding;
}
