#include "program/loss_scale.h"

enum { UPDATES_TO_DOUBLE = 2000, LARGEST_SCALE = 1 << 24 };

static Tensor is(Tensor x, Comparison comparison, double value) {
    return tensor_compare(x, comparison, tensor_scalar(x, value));
}

Tensor loss_scale(const Tensor *state) {
    Tensor value = state[SCALE_VALUE];
    return tensor_select(is(value, EQUAL, 0), tensor_scalar(value, 1 << SCALE_FIRST_POWER), value);
}

void loss_scale_advance(Tensor *state, Tensor norm) {
    Tensor scale = loss_scale(state);
    Tensor zero = tensor_scalar(scale, 0);
    Tensor finite = tensor_is_finite(norm);
    Tensor good = tensor_select(finite, tensor_plus(state[SCALE_GOOD_UPDATES], 1), zero);
    Tensor doubles = is(good, AT_LEAST, UPDATES_TO_DOUBLE);
    Tensor higher = tensor_select(is(scale, LESS, LARGEST_SCALE), tensor_times(scale, 2), scale);
    Tensor lower = tensor_maximum(tensor_times(scale, 0.5), tensor_scalar(scale, 1));
    state[SCALE_VALUE] = tensor_select(finite, tensor_select(doubles, higher, scale), lower);
    state[SCALE_GOOD_UPDATES] = tensor_select(doubles, zero, good);
}
