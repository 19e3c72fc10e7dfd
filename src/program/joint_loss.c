#include "program/joint_loss.h"

#include "model/nn/layers.h"

Tensor joint_vectors(const ProgramSpec *spec, HeadInputs inputs) {
    return model_logits(spec->model, inputs.scope, inputs.states);
}

static Tensor is_used(Tensor labels) {
    return tensor_compare(labels, GREATER, tensor_scalar(labels, 0));
}

static Tensor rows_of(Tensor labels, int64_t for_unused) {
    return tensor_select(is_used(labels), tensor_plus(labels, -1),
                         tensor_scalar(labels, (double)for_unused));
}

void joint_store(Tensor *joint, Tensor vectors, Tensor labels) {
    Tensor rows = rows_of(tensor_gather_replicas(labels, 0), tensor_size(joint[JOINT_TABLE], 0));
    joint[JOINT_TABLE] = tensor_set_rows(joint[JOINT_TABLE], rows,
                                         tensor_gather_replicas(tensor_stop_gradient(vectors), 0));
}

static Tensor fact(Tensor facts, int index) {
    return tensor_reshape(tensor_slice(facts, 1, index, index + 1), DIMS(tensor_size(facts, 0)));
}

static JointTruth truth_of(UpdateSize size, Tensor update) {
    int64_t end = (int64_t)size.examples * FACT_COUNT;
    Tensor facts =
        tensor_reshape(tensor_slice(update, 0, 0, end), DIMS((int64_t)size.examples, FACT_COUNT));
    Tensor starts = tensor_slice(update, 0, end, end + (int64_t)size.groups);
    return (JointTruth){.starts = tensor_convert(starts, DTYPE_I32),
                        .weights = fact(facts, FACT_WEIGHT),
                        .twins = fact(facts, FACT_TWIN),
                        .values = fact(facts, FACT_VALUE)};
}

void joint_compare(const ProgramSpec *spec, Tensor *joint, Tensor update) {
    JointTruth truth = truth_of(spec->update, update);
    /* After a short update's vectors, the table has what an earlier one left. */
    Tensor is_absent = tensor_compare(layer_column(truth.twins), LESS, tensor_scalar(update, 0));
    Tensor vectors = tensor_select(is_absent, tensor_scalar(update, 0), joint[JOINT_TABLE]);
    Tensor loss = spec->objective.joint_loss(spec->objective.context, vectors, truth);
    tensor_gradients(loss, &vectors, 1, &joint[JOINT_TABLE]);
    joint[JOINT_TABLE] = tensor_stop_gradient(joint[JOINT_TABLE]);
    joint[JOINT_LOSS] = loss;
}

Tensor joint_surrogate(const Tensor *joint, Tensor vectors, Tensor labels) {
    Tensor gradients = tensor_select(layer_column(is_used(labels)),
                                     tensor_take_rows(joint[JOINT_TABLE], rows_of(labels, 0)),
                                     tensor_scalar(vectors, 0));
    return tensor_sum_all(tensor_multiply(gradients, vectors));
}
