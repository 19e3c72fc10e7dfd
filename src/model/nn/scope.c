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

Tensor scope_parameter(Scope scope, const char *name, ParameterKind kind, Dims dims) {
    char full[2 * sizeof scope.path];
    snprintf(full, sizeof full, "%s%s", scope.path, name);
    const Parameters *known = scope.collected ? scope.collected : scope.parameters;
    size_t index = parameters_find(known, full);
    bool is_new = index == parameters_count(known);
    if (!scope.collected) {
        return is_new ? graph_fail(scope.graph, "there is no parameter %s", full)
                      : scope.weights[index];
    }
    if (is_new &&
        !parameters_add(scope.collected, (Parameter){full, dims, kind, scope.in_head, false})) {
        return graph_fail(scope.graph, "out of memory");
    }
    return graph_input(scope.graph, (Shape){DTYPE_F32, dims});
}
