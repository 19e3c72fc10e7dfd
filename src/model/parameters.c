#include "model/parameters.h"

#include <string.h>

#include "base/random.h"
#include "base/strings.h"

bool parameters_add(Parameters *parameters, Parameter parameter) {
    parameter.name = arena_copy(&parameters->names, parameter.name, strlen(parameter.name));
    if (parameter.name) {
        BYTES_PUSH(&parameters->items, Parameter, parameter);
    }
    return parameter.name && !parameters->items.failed;
}

void parameters_free(Parameters *parameters) {
    bytes_free(&parameters->items);
    arena_free(&parameters->names);
}

size_t parameters_count(const Parameters *parameters) {
    return BYTES_COUNT(&parameters->items, Parameter);
}

const Parameter *parameters_at(const Parameters *parameters, size_t index) {
    return &BYTES_ITEMS(&parameters->items, Parameter)[index];
}

size_t parameters_find(const Parameters *parameters, const char *name) {
    size_t index = 0;
    while (index < parameters_count(parameters) &&
           !string_equal(parameters_at(parameters, index)->name, name)) {
        index++;
    }
    return index;
}

size_t parameters_total_size(const Parameters *parameters) {
    size_t total = 0;
    for (size_t i = 0; i < parameters_count(parameters); i++) {
        total += dims_product(parameters_at(parameters, i)->dims);
    }
    return total;
}

size_t parameters_trained_size(const Parameters *parameters, bool in_head) {
    size_t total = 0;
    for (size_t i = 0; i < parameters_count(parameters); i++) {
        const Parameter *parameter = parameters_at(parameters, i);
        total +=
            !parameter->frozen && parameter->in_head == in_head ? dims_product(parameter->dims) : 0;
    }
    return total;
}

size_t parameters_largest_size(const Parameters *parameters) {
    size_t largest = 0;
    for (size_t i = 0; i < parameters_count(parameters); i++) {
        size_t size = dims_product(parameters_at(parameters, i)->dims);
        largest = size > largest ? size : largest;
    }
    return largest;
}

void parameter_initialise(const Parameter *parameter, uint64_t seed, double deviation,
                          float *values) {
    size_t count = dims_product(parameter->dims);
    if (parameter->kind == PARAMETER_MATRIX || parameter->kind == PARAMETER_TABLE) {
        uint64_t key = random_named(random_bits(seed, RANDOM_WEIGHTS), parameter->name);
        random_fill_normal(key, (float)deviation, values, count);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        values[i] = parameter->kind == PARAMETER_SCALE ? 1.0F : 0.0F;
    }
}
