#include "program/head.h"

enum { STATES, KEYS, LABELS, VALUES, WEIGHTS };
enum { LOSSES, OUTPUTS };

typedef struct {
    const ProgramSpec *spec;
    Scope scope;
    Tensor factor; /* NULL leaves the losses apart */
} Head;

static void run_head(const void *context, const Tensor *parts, Tensor *results) {
    const Head *head = context;
    ObjectiveBuilder builder = head->spec->objective;
    Tensor logits =
        model_logits(head->spec->model, head->scope, (States){parts[STATES], parts[KEYS]});
    Objective objective =
        builder.build(builder.context, logits, (Truth){parts[LABELS], parts[VALUES]});
    Tensor losses = tensor_multiply(objective.losses, parts[WEIGHTS]);
    results[LOSSES] = head->factor ? tensor_multiply(tensor_sum_all(losses), head->factor) : losses;
    results[OUTPUTS] = objective.outputs;
}

static Chunks chunks_of(const Head *head, HeadInputs inputs) {
    const ProgramSpec *spec = head->spec;
    return (Chunks){run_head,
                    head,
                    {inputs.states.values, inputs.states.keys, inputs.truth.labels,
                     inputs.truth.values, inputs.weights},
                    spec->head_chunk > 0
                        ? spec->head_chunk
                        : model_head_chunk(spec->model, (size_t)tensor_size(inputs.weights, 0))};
}

Objective head_objective(const ProgramSpec *spec, HeadInputs inputs) {
    Tensor results[MOST_CHUNKED] = {0};
    tensor_map_chunks(chunks_of(&(Head){spec, inputs.scope, NULL}, inputs), results);
    return (Objective){results[LOSSES], results[OUTPUTS]};
}

Tensor head_loss(const ProgramSpec *spec, HeadInputs inputs, Tensor factor, const Tensor *sources,
                 size_t count) {
    return tensor_sum_chunks(chunks_of(&(Head){spec, inputs.scope, factor}, inputs), sources,
                             count);
}
