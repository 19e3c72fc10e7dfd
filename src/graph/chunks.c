/* A formula is built once, for the first chunk. The loop's body is a copy of those of its nodes
 * that depend on the chunk, so the others, such as a weight's conversion, are computed only once.
 */
#include <stdlib.h>

#include "base/sizes.h"
#include "graph/node.h"

enum { MOST_CARRIED = MAX_OPERANDS - 2 };

typedef struct {
    Graph *graph;
    int64_t size, count; /* of the chunks */
    Tensor padded[MOST_CHUNKED], parts[MOST_CHUNKED], results[MOST_CHUNKED];
    size_t first, end; /* the ids of the formula's nodes */
    bool *is_inner;    /* by id: it depends on the chunk */
    /* What needs a gradient, of the padded arrays and the outer nodes that inner ones read. */
    Tensor varying[MOST_CARRIED - 1];
    size_t varying_count;
} Formula;

static bool is_small(Chunks chunks) {
    return chunks.size <= 0 || tensor_size(chunks.wholes[0], 0) <= chunks.size;
}

/* The caller frees `is_inner`, which is NULL if the graph has failed. */
static Formula build_formula(Chunks chunks) {
    Graph *graph = chunks.wholes[0]->graph;
    int64_t rows = tensor_size(chunks.wholes[0], 0);
    Formula formula = {graph, chunks.size,
                       .count = (int64_t)divide_up((size_t)rows, (size_t)chunks.size),
                       .first = graph_node_count(graph)};
    for (size_t i = 0; i < MOST_CHUNKED; i++) {
        if (chunks.wholes[i]) {
            formula.padded[i] =
                tensor_pad(chunks.wholes[i], 0, 0, formula.count * formula.size - rows);
            formula.parts[i] = tensor_slice(formula.padded[i], 0, 0, formula.size);
        }
    }
    chunks.build(chunks.context, formula.parts, formula.results);
    formula.end = graph_node_count(graph);
    formula.is_inner = graph->error.kind == ERROR_NONE ? calloc(formula.end, sizeof(bool)) : NULL;
    if (!formula.is_inner) {
        graph_fail(graph, "out of memory");
        return formula;
    }
    for (size_t i = 0; i < MOST_CHUNKED; i++) {
        if (formula.parts[i]) {
            formula.is_inner[formula.parts[i]->id] = true;
        }
    }
    for (size_t id = formula.first; id < formula.end; id++) {
        Tensor node = graph_node(graph, id);
        for (int i = 0; i < MAX_OPERANDS && node->operands[i]; i++) {
            formula.is_inner[id] |= formula.is_inner[node->operands[i]->id];
        }
    }
    /* A broadcast is free within the loop, but outside it would be stored. */
    for (size_t id = formula.end; id-- > formula.first;) {
        Tensor node = graph_node(graph, id);
        for (int i = 0; formula.is_inner[id] && i < MAX_OPERANDS && node->operands[i]; i++) {
            Tensor operand = node->operands[i];
            formula.is_inner[operand->id] |=
                operand->id >= formula.first && operand->op == OP_BROADCAST;
        }
    }
    return formula;
}

/* Its index among the parts or the padded arrays, or MOST_CHUNKED. */
static size_t place_in(const Tensor list[MOST_CHUNKED], Tensor x) {
    size_t i = 0;
    while (i < MOST_CHUNKED && list[i] != x) {
        i++;
    }
    return i;
}

/* Sets the results for the chunk at `start`, and what stands there for each varying tensor. */
static void replay(const Formula *formula, Tensor start, Tensor *results, Tensor *stand_ins) {
    Tensor *copies = graph_tensors(formula->graph, formula->end);
    if (!copies) {
        return;
    }
    for (size_t id = 0; id < formula->end; id++) {
        copies[id] = graph_node(formula->graph, id);
    }
    for (size_t i = 0; i < formula->varying_count; i++) {
        Tensor x = formula->varying[i];
        bool is_chunked = place_in(formula->padded, x) < MOST_CHUNKED;
        stand_ins[i] =
            tensor_stop_gradient(is_chunked ? tensor_slice_at(x, start, formula->size) : x);
        copies[x->id] = stand_ins[i];
    }
    for (size_t id = formula->first; id < formula->end; id++) {
        Tensor node = graph_node(formula->graph, id);
        size_t part = place_in(formula->parts, node);
        if (part < MOST_CHUNKED) {
            Tensor whole = formula->padded[part];
            copies[id] = copies[whole->id] != whole ? copies[whole->id]
                                                    : tensor_slice_at(whole, start, formula->size);
        } else if (formula->is_inner[id]) {
            Node copy = *node;
            for (int i = 0; i < MAX_OPERANDS && copy.operands[i]; i++) {
                copy.operands[i] = copies[copy.operands[i]->id];
            }
            copies[id] = node_add(copy);
        }
    }
    for (size_t i = 0; i < MOST_CHUNKED; i++) {
        results[i] = formula->results[i] ? copies[formula->results[i]->id] : NULL;
    }
}

static void loop_over_chunks(const Formula *formula, LoopBody *body, Tensor *carried,
                             size_t count) {
    tensor_loop(graph_constant(formula->graph, DTYPE_I32, 0),
                graph_constant(formula->graph, DTYPE_I32, (double)formula->count), body, formula,
                carried, count);
}

static void store_chunk(const void *context, Tensor index, Tensor *carried) {
    const Formula *formula = context;
    Tensor start = tensor_times(index, (double)formula->size);
    Tensor results[MOST_CHUNKED] = {0};
    replay(formula, start, results, NULL);
    for (size_t i = 0; i < MOST_CHUNKED; i++) {
        carried[i] = results[i] ? tensor_update_at(carried[i], start, results[i]) : carried[i];
    }
}

void tensor_map_chunks(Chunks chunks, Tensor results[MOST_CHUNKED]) {
    if (is_small(chunks)) {
        chunks.build(chunks.context, chunks.wholes, results);
        return;
    }
    Formula formula = build_formula(chunks);
    for (size_t i = 0; i < MOST_CHUNKED; i++) {
        Shape shape = formula.results[i] ? formula.results[i]->shape : (Shape){0};
        shape.dims.at[0] *= formula.count;
        results[i] = formula.results[i] ? graph_zeros(formula.graph, shape) : NULL;
    }
    if (formula.is_inner) {
        loop_over_chunks(&formula, store_chunk, results, MOST_CHUNKED);
    }
    for (size_t i = 0; i < MOST_CHUNKED; i++) {
        results[i] =
            results[i] ? tensor_slice(results[i], 0, 0, tensor_size(chunks.wholes[0], 0)) : NULL;
    }
    free(formula.is_inner);
}

static bool find_varying(Formula *formula, const Tensor *sources, size_t count) {
    bool *varies = nodes_varying(formula->graph, sources, count);
    for (size_t id = formula->first; varies && id < formula->end; id++) {
        Tensor node = graph_node(formula->graph, id);
        for (int i = 0; formula->is_inner[id] && i < MAX_OPERANDS && node->operands[i]; i++) {
            Tensor operand = node->operands[i];
            if (formula->is_inner[operand->id] || !varies[operand->id]) {
                continue;
            }
            if (formula->varying_count == COUNT_OF(formula->varying)) {
                graph_fail(formula->graph, "a formula in chunks has too many gradients");
            } else {
                formula->varying[formula->varying_count++] = operand;
                varies[operand->id] = false; /* so that it is listed once */
            }
        }
    }
    free(varies);
    return formula->graph->error.kind == ERROR_NONE;
}

/* Carries the gradient of each varying tensor in f32, and then the sum. */
static void add_chunk(const void *context, Tensor index, Tensor *carried) {
    const Formula *formula = context;
    size_t count = formula->varying_count;
    Tensor start = tensor_times(index, (double)formula->size);
    Tensor results[MOST_CHUNKED] = {0};
    Tensor stand_ins[MOST_CARRIED] = {0};
    Tensor gradients[MOST_CARRIED] = {0};
    replay(formula, start, results, stand_ins);
    if (!results[0]) {
        return;
    }
    tensor_gradients(results[0], stand_ins, count, gradients);
    for (size_t i = 0; i < count; i++) {
        Tensor part = tensor_convert(gradients[i], DTYPE_F32);
        carried[i] = place_in(formula->padded, formula->varying[i]) < MOST_CHUNKED
                         ? tensor_update_at(carried[i], start, part)
                         : tensor_add(carried[i], part);
    }
    carried[count] = tensor_add(carried[count], results[0]);
}

/* `saved` has a tensor, and the sum's gradient for it. */
static void give_gradient(const void *settings, const Tensor *saved, Tensor value, Tensor g,
                          Tensor *gradients) {
    (void)settings, (void)value;
    gradients[0] = tensor_convert(tensor_multiply(saved[1], g), saved[0]->shape.dtype);
}

Tensor tensor_sum_chunks(Chunks chunks, const Tensor *sources, size_t count) {
    Tensor carried[MOST_CARRIED] = {0};
    if (is_small(chunks)) {
        chunks.build(chunks.context, chunks.wholes, carried);
        return carried[0];
    }
    Formula formula = build_formula(chunks);
    Tensor zero = graph_constant(formula.graph, DTYPE_F32, 0);
    Tensor sum = zero;
    if (formula.is_inner && find_varying(&formula, sources, count)) {
        size_t last = formula.varying_count;
        for (size_t i = 0; i < last; i++) {
            carried[i] =
                graph_zeros(formula.graph, (Shape){DTYPE_F32, formula.varying[i]->shape.dims});
        }
        carried[last] = zero;
        loop_over_chunks(&formula, add_chunk, carried, last + 1);
        sum = tensor_stop_gradient(carried[last]);
        for (size_t i = 0; i < last; i++) {
            const Tensor saved[] = {formula.varying[i], tensor_stop_gradient(carried[i])};
            sum = tensor_add(sum, tensor_with_gradient(zero, (GradientRule){.build = give_gradient},
                                                       saved, COUNT_OF(saved)));
        }
    }
    free(formula.is_inner);
    return sum;
}
