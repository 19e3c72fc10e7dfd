#include "model/parameters.h"

#include <ctype.h>
#include <fnmatch.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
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
    parameters->low_rank = (LowRank){0};
}

size_t parameters_count(const Parameters *parameters) {
    return BYTES_COUNT(&parameters->items, Parameter);
}

const Parameter *parameters_at(const Parameters *parameters, size_t index) {
    return &BYTES_ITEMS(&parameters->items, Parameter)[index];
}

Parameter *parameters_edit(Parameters *parameters, size_t index) {
    return &BYTES_ITEMS(&parameters->items, Parameter)[index];
}

/* parameters_count for an unknown name. */
static size_t index_of(const Parameters *parameters, const char *name) {
    size_t index = 0;
    while (index < parameters_count(parameters) &&
           !string_equal(parameters_at(parameters, index)->name, name)) {
        index++;
    }
    return index;
}

static Tensor find_weight(const Scope *scope, const char *name, ParameterKind kind, Dims dims) {
    (void)kind;
    (void)dims;
    size_t index = index_of(scope->parameters, name);
    return index < parameters_count(scope->parameters) ? scope->weights[index] : NULL;
}

Scope parameters_bind(const Parameters *parameters, Scope scope) {
    scope.look_up = find_weight;
    scope.low_rank = parameters->low_rank;
    scope.parameters = (void *)parameters; /* find_weight only reads them */
    return scope;
}

static Tensor collect(const Scope *scope, const char *name, ParameterKind kind, Dims dims) {
    Parameters *parameters = scope->parameters;
    size_t index = index_of(parameters, name);
    Parameter found = {name,
                       dims,
                       kind,
                       .in_head = scope->in_head,
                       .frozen = kind == PARAMETER_BUFFER,
                       .is_linear = scope->in_linear,
                       .is_transposed = scope->in_linear && scope->transposes};
    if (index == parameters_count(parameters) && !parameters_add(parameters, found)) {
        return graph_fail(scope->graph, "out of memory");
    }
    Parameter *known = parameters_edit(parameters, index);
    known->is_tied |= known->in_head != scope->in_head;
    return graph_input(scope->graph, (Shape){DTYPE_F32, dims});
}

Scope parameters_collect(Parameters *parameters, Graph *graph) {
    return (Scope){.graph = graph, .look_up = collect, .parameters = parameters};
}

/* 0 if the name is not within a numbered layer. */
static int64_t layer_depth(const char *name, LayerLists lists) {
    int64_t above = 0;
    for (size_t i = COUNT_OF(lists.at); i-- > 0;) {
        const char *module = lists.at[i].module;
        const char *found = module ? strstr(name, module) : NULL;
        const char *rest = found ? found + strlen(module) : "";
        above += lists.at[i].layers;
        if (rest[0] == '.' && isdigit((unsigned char)rest[1])) {
            return above - strtol(rest + 1, NULL, 10);
        }
    }
    return 0;
}

void parameters_find_depths(Parameters *parameters, LayerLists lists) {
    Parameter *all = BYTES_ITEMS(&parameters->items, Parameter);
    int64_t outside = 0;
    for (size_t i = parameters_count(parameters); i-- > 0;) {
        int64_t depth = all[i].in_head ? 0 : layer_depth(all[i].name, lists);
        all[i].in_layer = depth > 0;
        all[i].depth = depth > 0 ? depth : outside;
        outside = depth > 0 ? depth + 1 : outside;
    }
}

bool parameter_is_in_top_layers(const Parameter *parameter, int64_t count) {
    return parameter->in_layer && parameter->depth <= count;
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

void parameter_initialise_within(const Parameter *parameter, uint64_t seed, double deviation,
                                 double cutoff, float *values) {
    enum { MOST_DRAWS = 100 };
    parameter_initialise(parameter, seed, deviation, values);
    uint64_t key = random_named(random_bits(seed, RANDOM_REDRAWN_WEIGHTS), parameter->name);
    float limit = (float)(cutoff * deviation);
    for (size_t i = 0; parameter->kind == PARAMETER_MATRIX && i < dims_product(parameter->dims);
         i++) {
        for (uint64_t draw = 0; fabsf(values[i]) > limit; draw++) {
            random_fill_normal(random_bits(random_bits(key, i), draw),
                               draw < MOST_DRAWS ? (float)deviation : 0, &values[i], 1);
        }
    }
}

enum { LONGEST_PATTERN = 200 };

static bool matches(const Parameter *parameter, const char *pattern, int size) {
    char dotted[LONGEST_PATTERN + sizeof "*..*"];
    char name[512];
    snprintf(dotted, sizeof dotted, "*.%.*s.*", size, pattern);
    snprintf(name, sizeof name, ".%s.", parameter->name);
    return string_equal(dotted, "*.body.*") ? !parameter->in_head : fnmatch(dotted, name, 0) == 0;
}

static bool freeze_matching(Parameters *parameters, const char *pattern, size_t size,
                            Error *error) {
    while (size > 0 && strchr(". ", pattern[size - 1])) { /* prefixes in Python end in a dot */
        size--;
    }
    if (size > LONGEST_PATTERN) {
        return FAIL_INPUT(error, "a name in --freeze is longer than %d bytes", LONGEST_PATTERN);
    }
    Parameter *all = BYTES_ITEMS(&parameters->items, Parameter);
    size_t count = parameters_count(parameters);
    bool found = false;
    for (size_t i = 0; i < count; i++) {
        if (matches(&all[i], pattern, (int)size)) {
            all[i].frozen = found = true;
        }
    }
    return found || FAIL_INPUT(error,
                               "--freeze \"%.*s\" matches no weight; use body, or parts of names "
                               "like %s and %s",
                               (int)size, pattern, all[0].name, all[count / 2].name);
}

bool parameters_freeze(Parameters *parameters, const char *patterns, Error *error) {
    for (bool more = true; more;) {
        patterns += strspn(patterns, " ");
        size_t size = strcspn(patterns, ",");
        if (!freeze_matching(parameters, patterns, size, error)) {
            return false;
        }
        more = patterns[size] != '\0';
        patterns += size + more;
    }
    for (size_t i = 0; i < parameters_count(parameters); i++) {
        if (!parameters_at(parameters, i)->frozen) {
            return true;
        }
    }
    return FAIL_INPUT(error, "--freeze leaves nothing to train; name fewer modules");
}
