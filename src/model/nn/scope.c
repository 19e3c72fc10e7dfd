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
    return scope.look_up(&scope, full, kind, dims);
}
