#include "model/nn/norm_kernel.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/sizes.h"
#include "kernel/kernel.h"

static void build_gradients(const void *settings, const Tensor *saved, Tensor result, Tensor g,
                            Tensor *gradients) {
    size_t tasks = divide_up((size_t)tensor_size(result, 0), NORM_TASK_TOKENS);
    Tensor operands[] = {saved[0], saved[1], g};
    Dims dims[] = {tensor_shape(result).dims, DIMS((int64_t)tasks, tensor_size(result, 1))};
    tensor_kernel("norm gradient", settings, operands, 3, dims, gradients, 2);
    gradients[1] = tensor_sum(gradients[1], DIMS(0));
}

Tensor normalise_by_kernel(Tensor x, Tensor scale, bool centres, double epsilon) {
    uint32_t bits = 0;
    memcpy(&bits, &(float){(float)epsilon}, sizeof bits);
    char settings[16] = "";
    snprintf(settings, sizeof settings, "%d %" PRIu32, centres, bits);
    Dims given = tensor_shape(x).dims;
    size_t width = larger((size_t)tensor_size(x, -1), 1);
    Dims dims = DIMS((int64_t)(dims_product(given) / width), (int64_t)width);
    Tensor operands[] = {tensor_reshape(tensor_convert(x, DTYPE_F32), dims), scale};
    Tensor y = NULL;
    tensor_kernel("norm", settings, operands, 2, &dims, &y, 1);
    GradientRule rule = {build_gradients, settings, sizeof settings};
    return tensor_reshape(tensor_with_gradient(y, rule, operands, 2), given);
}
