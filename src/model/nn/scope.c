#include "model/nn/scope.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

Scope scope_enter(Scope scope, const char *format, ...) {
    size_t used = strlen(scope.path);
    va_list arguments;
    va_start(arguments, format);
    used += (size_t)vsnprintf(scope.path + used, sizeof scope.path - used, format, arguments);
    va_end(arguments);
    if (used + 2 > sizeof scope.path) {
        graph_fail(scope.graph, "the module name %s is too long", scope.path);
    } else {
        memcpy(scope.path + used, ".", 2);
    }
    return scope;
}

static Tensor find(Scope scope, const char *name, ParameterKind kind, Dims dims) {
    char full[2 * sizeof scope.path];
    snprintf(full, sizeof full, "%s%s", scope.path, name);
    return scope.look_up(&scope, full, kind, dims);
}

typedef struct {
    int axis;
    int64_t padding;
} Cut;

/* In f32, whatever type the weight travelled in. */
static void scatter_gradient(const void *settings, const Tensor *saved, Tensor value, Tensor g,
                             Tensor *gradients) {
    (void)saved;
    (void)value;
    const Cut *cut = settings;
    g = tensor_convert(g, DTYPE_F32);
    gradients[0] = tensor_scatter_sum(
        cut->padding > 0 ? tensor_pad(g, cut->axis, 0, cut->padding) : g, cut->axis);
}

static Tensor take(Scope scope, const char *name, ParameterKind kind, Shape wanted, Tensor input) {
    Tensor held = find(scope, name, kind, wanted.dims);
    if (!held) {
        return graph_fail(scope.graph, "there is no parameter %s%s", scope.path, name);
    }
    Shape shape = tensor_shape(held);
    bool is_part = !dims_equal(shape.dims, wanted.dims);
    bool widens = shape.dtype != DTYPE_F32 && shape.dtype != wanted.dtype;
    Tensor x = input && (is_part || widens) ? tensor_after(held, input) : held;
    if (is_part) {
        Cut cut = {.axis = shape.dims.at[0] == wanted.dims.at[0]};
        int64_t size = wanted.dims.at[cut.axis];
        x = tensor_gather_replicas(widens ? x : tensor_convert(x, wanted.dtype), cut.axis);
        cut.padding = tensor_size(x, cut.axis) - size;
        x = tensor_with_gradient(cut.padding > 0 ? tensor_slice(x, cut.axis, 0, size) : x,
                                 (GradientRule){scatter_gradient, &cut, sizeof cut}, &held, 1);
    }
    return tensor_convert(x, wanted.dtype);
}

Tensor scope_parameter(Scope scope, const char *name, ParameterKind kind, Dims dims) {
    return take(scope, name, kind, (Shape){DTYPE_F32, dims}, NULL);
}

Tensor scope_linear_weight(Scope scope, Dims dims, Tensor input) {
    scope.in_linear = true;
    /* A head may run in a loop, which should not copy its weights in each pass. */
    return take(scope, "weight", PARAMETER_MATRIX, (Shape){scope.compute, dims},
                scope.in_head ? NULL : input);
}

Tensor scope_factor(Scope scope, const char *name) {
    return scope.low_rank.rank > 0 ? find(scope, name, PARAMETER_MATRIX, NO_DIMS) : NULL;
}
