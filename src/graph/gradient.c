/* Reverse-mode gradients, as more nodes of the same graph.
 * Throughout, `g` is the gradient of the loss with respect to a node's result. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "graph/node.h"

static Tensor only_where(Tensor condition, Tensor g) {
    return tensor_select(condition, g, tensor_scalar(g, 0));
}

static Tensor through_broadcast(Tensor node, Tensor g) {
    Dims from = node->operands[0]->shape.dims;
    Dims repeated = NO_DIMS;
    for (int axis = 0, source = 0; axis < node->shape.dims.rank; axis++) {
        bool is_new = !axes_contain(node->axes, axis);
        if (is_new || from.at[source] != node->shape.dims.at[axis]) {
            repeated.at[repeated.rank++] = axis;
        }
        source += !is_new;
    }
    return tensor_reshape(tensor_sum(g, repeated), from);
}

static Tensor through_transpose(Tensor node, Tensor g) {
    Dims inverse = node->axes;
    for (int axis = 0; axis < inverse.rank; axis++) {
        inverse.at[node->axes.at[axis]] = axis;
    }
    return tensor_transpose(g, inverse);
}

/* Repeats `value` along the axes that the reduction dropped. */
static Tensor unreduce(Tensor reduction, Tensor value) {
    Dims dims = reduction->operands[0]->shape.dims;
    Dims kept = NO_DIMS;
    for (int axis = 0; axis < dims.rank; axis++) {
        if (!axes_contain(reduction->axes, axis)) {
            kept.at[kept.rank++] = axis;
        }
    }
    return tensor_broadcast(value, dims, kept);
}

/* Equal maxima share the gradient. */
static Tensor through_max(Tensor node, Tensor g) {
    Tensor is_max = tensor_compare(node->operands[0], EQUAL, unreduce(node, node));
    Tensor ties = tensor_sum(tensor_convert(is_max, g->shape.dtype), node->axes);
    return only_where(is_max, unreduce(node, tensor_divide(g, ties)));
}

static Tensor through_dot(Tensor node, int operand, Tensor g) {
    DotLetters of = node->letters;
    return operand == 0 ? node_product(g, of.result, node->operands[1], of.b, of.a)
                        : node_product(g, of.result, node->operands[0], of.a, of.b);
}

static Tensor erf_slope(Tensor x) {
    return tensor_times(tensor_exp(tensor_negate(tensor_multiply(x, x))), M_2_SQRTPI);
}

/* What the node `y` adds to the gradient of one of its float operands. */
static Tensor through(Tensor y, int operand, Tensor g) {
    Tensor x = y->operands[0];
    Tensor second = y->operands[1];
    switch (y->op) {
    case OP_NEGATE:
        return tensor_negate(g);
    case OP_EXP:
        return tensor_multiply(g, y);
    case OP_EXPM1:
        return tensor_multiply(g, tensor_plus(y, 1));
    case OP_LOG:
        return tensor_divide(g, x);
    case OP_TANH:
        return tensor_multiply(g, tensor_plus(tensor_negate(tensor_multiply(y, y)), 1));
    case OP_SINE:
        return tensor_multiply(g, tensor_cosine(x));
    case OP_COSINE:
        return tensor_negate(tensor_multiply(g, tensor_sine(x)));
    case OP_ERF:
        return tensor_multiply(g, erf_slope(x));
    case OP_SQRT:
        return tensor_divide(tensor_times(g, 0.5), y);
    case OP_RSQRT:
        return tensor_multiply(g, tensor_times(tensor_divide(y, x), -0.5));
    case OP_CONVERT:
        return tensor_convert(g, x->shape.dtype);
    case OP_BARRIER:
    case OP_CHECKPOINT:
    case OP_ADD:
        return g;
    case OP_SUBTRACT:
        return operand == 0 ? g : tensor_negate(g);
    case OP_MULTIPLY:
        return tensor_multiply(g, y->operands[1 - operand]);
    case OP_DIVIDE:
        return tensor_divide(operand == 0 ? g : tensor_negate(tensor_multiply(g, y)), second);
    case OP_MAXIMUM: /* a tie goes to the second, so that max(x, 0) has PyTorch's ReLU gradient */
        return only_where(operand == 0 ? tensor_compare(x, GREATER, second)
                                       : tensor_compare(second, AT_LEAST, x),
                          g);
    case OP_SELECT:
        return operand == 1 ? only_where(x, g) : tensor_select(x, tensor_scalar(g, 0), g);
    case OP_BROADCAST:
        return through_broadcast(y, g);
    case OP_RESHAPE:
        return tensor_reshape(g, x->shape.dims);
    case OP_TRANSPOSE:
        return through_transpose(y, g);
    case OP_SLICE:
        return tensor_pad(g, y->margins.axis, y->margins.before, y->margins.after);
    case OP_PAD:
        return tensor_slice(g, y->margins.axis, y->margins.before,
                            tensor_size(g, y->margins.axis) - y->margins.after);
    case OP_SLICE_AT:
        return tensor_update_at(graph_zeros(y->graph, x->shape), second, g);
    case OP_UPDATE_AT:
        return operand == 0
                   ? tensor_update_at(g, y->operands[2], graph_zeros(y->graph, second->shape))
                   : tensor_slice_at(g, y->operands[2], tensor_size(second, 0));
    case OP_SUM:
        return unreduce(y, g);
    case OP_MAX:
        return through_max(y, g);
    case OP_TAKE_ROWS:
        return tensor_add_rows(graph_zeros(y->graph, x->shape), second, g);
    case OP_ADD_ROWS:
        return operand == 0 ? g : tensor_take_rows(g, second);
    case OP_DOT:
        return through_dot(y, operand, g);
    case OP_SUM_REPLICAS:
        return tensor_sum_replicas(g);
    default:
        return graph_fail(y->graph, "a gradient reached an operation that has none");
    }
}

Tensor tensor_with_gradient(Tensor value, GradientRule rule, const Tensor *saved, size_t count) {
    if (count >= MAX_OPERANDS) {
        return graph_fail(value->graph, "a gradient rule saves too many tensors");
    }
    void *settings = arena_alloc(&value->graph->arena, 1, rule.settings_size + 1);
    if (!settings) {
        return graph_fail(value->graph, "out of memory");
    }
    if (rule.settings) {
        rule.settings = memcpy(settings, rule.settings, rule.settings_size);
    }
    Node node = {
        .op = OP_WITH_GRADIENT, .shape = value->shape, .operands = {value}, .own = {.rule = rule}};
    for (size_t i = 0, next = 1; i < count; i++) {
        if (saved[i]) {
            node.own.is_saved[i] = true;
            node.operands[next++] = saved[i];
        }
    }
    return node_add(node);
}

/* What the node `y` adds to the gradient of each of its operands. */
static void through_rule(Tensor y, Tensor g, Tensor *parts) {
    Tensor saved[MAX_OPERANDS - 1] = {0};
    Tensor gradients[MAX_OPERANDS - 1] = {0};
    for (size_t i = 0, next = 1; i < COUNT_OF(saved); i++) {
        saved[i] = y->own.is_saved[i] ? y->operands[next++] : NULL;
    }
    y->own.rule.build(y->own.rule.settings, saved, y->operands[0], g, gradients);
    for (size_t i = 0, next = 1; i < COUNT_OF(saved); i++) {
        if (saved[i]) {
            parts[next++] = gradients[i];
        }
    }
}

typedef struct {
    bool varies;     /* with one of the sources, smoothly */
    Tensor gradient; /* the sum so far, or NULL */
    Tensor again;    /* the node as it is computed a second time, or NULL */
} Flow;

bool *nodes_varying(Graph *graph, const Tensor *sources, size_t count) {
    bool *varies =
        graph->error.kind == ERROR_NONE ? calloc(graph_node_count(graph), sizeof *varies) : NULL;
    if (!varies) {
        graph_fail(graph, "out of memory");
        return NULL;
    }
    for (size_t i = 0; i < count; i++) {
        varies[sources[i]->id] = true;
    }
    for (size_t id = 0; id < graph_node_count(graph); id++) {
        Tensor node = graph_node(graph, id);
        if (dtype_is_float(node->shape.dtype) && node->op != OP_STOP_GRADIENT) {
            for (int i = 0; i < MAX_OPERANDS && node->operands[i]; i++) {
                varies[id] |= varies[node->operands[i]->id];
            }
        }
    }
    return varies;
}

/* x, but not known before `ready` is. That keeps the compiler from merging a second computation
 * with the first, and from doing it early. A barrier would not: the CPU's compiler drops it too
 * soon. */
static Tensor once(Tensor ready, Tensor x) {
    /* Nothing is computed from a weight in bf16 alone, unless tensor_after holds it back. */
    bool is_narrow_weight = x->op == OP_INPUT && x->shape.dtype == DTYPE_BF16;
    return x->shape.dims.rank == 0 || is_narrow_weight
               ? x
               : tensor_select(ready, x, tensor_scalar(x, 0));
}

static Tensor corner_of(Tensor x) {
    for (int axis = 0; axis < x->shape.dims.rank; axis++) {
        x = tensor_slice(x, axis, 0, 1);
    }
    return tensor_reshape(x, NO_DIMS);
}

Tensor tensor_after(Tensor x, Tensor earlier) {
    Tensor bounded = tensor_tanh(tensor_convert(corner_of(earlier), DTYPE_F32));
    /* False even for a NaN, which no compiler works out. */
    Node select = *tensor_select(tensor_compare(bounded, GREATER, tensor_scalar(bounded, 2)),
                                 tensor_scalar(x, 0), x);
    select.only_waits = true;
    return node_add(select);
}

/* x or, if it is a copy of what tensor_after gave, a new copy that waits for `g`. */
static Tensor copied_again(Tensor x, Tensor g) {
    if (x->op == OP_SELECT && x->only_waits) {
        return tensor_after(x->operands[2], g);
    }
    if (x->op != OP_CONVERT && x->op != OP_RESHAPE && x->op != OP_TRANSPOSE && x->op != OP_SLICE &&
        x->op != OP_GATHER_REPLICAS && x->op != OP_WITH_GRADIENT) {
        return x;
    }
    Node copy = *x;
    copy.operands[0] = copied_again(x->operands[0], g);
    return copy.operands[0] == x->operands[0] ? x : node_add(copy);
}

/* Builds again the nodes between a checkpoint and the one before it, if there is one. */
static void recompute(Tensor checkpoint, Flow *flows) {
    Graph *graph = checkpoint->graph;
    size_t first = checkpoint->id;
    while (first > 0 && graph_node(graph, first - 1)->op != OP_CHECKPOINT) {
        first--;
    }
    /* Where this is false, the update is skipped anyway. */
    Tensor ready = tensor_is_finite(corner_of(flows[checkpoint->id].gradient));
    for (size_t id = first; first > 0 && id < checkpoint->id; id++) {
        Node copy = *graph_node(graph, id);
        for (int i = 0; i < MAX_OPERANDS && copy.operands[i]; i++) {
            Tensor operand = copy.operands[i];
            copy.operands[i] =
                operand->id < first ? once(ready, operand) : flows[operand->id].again;
        }
        flows[id].again = copy.op == OP_INPUT ? graph_node(graph, id) : node_add(copy);
    }
}

static void pass_to_operands(Tensor node, Flow *flows) {
    Tensor y = flows[node->id].again ? flows[node->id].again : node;
    Tensor g = flows[node->id].gradient;
    Node product = *y;
    if (y == node && y->op == OP_DOT) {
        product.operands[0] = copied_again(y->operands[0], g);
        product.operands[1] = copied_again(y->operands[1], g);
        y = &product;
    }
    Tensor by_rule[MAX_OPERANDS] = {0};
    if (y->op == OP_WITH_GRADIENT) {
        through_rule(y, g, by_rule);
    }
    for (int i = 0; i < MAX_OPERANDS && node->operands[i]; i++) {
        Flow *flow = &flows[node->operands[i]->id];
        if (!flow->varies) {
            continue;
        }
        Tensor part = y->op == OP_WITH_GRADIENT ? by_rule[i] : through(y, i, g);
        if (part) {
            flow->gradient = flow->gradient ? tensor_add(flow->gradient, part) : part;
        }
    }
}

static void propagate(Tensor loss, Flow *flows) {
    flows[loss->id].gradient = flows[loss->id].varies ? tensor_scalar(loss, 1) : NULL;
    for (size_t id = loss->id + 1; id-- > 0;) {
        Tensor node = graph_node(loss->graph, id);
        if (node->op == OP_CHECKPOINT && flows[id].gradient) {
            recompute(node, flows);
        }
        if (flows[id].gradient) {
            pass_to_operands(node, flows);
        }
    }
}

void tensor_gradients(Tensor loss, const Tensor *sources, size_t count, Tensor *gradients) {
    Graph *graph = loss->graph;
    if (loss->shape.dims.rank != 0 || !dtype_is_float(loss->shape.dtype)) {
        graph_fail(graph, "a loss must be a float scalar");
    }
    size_t node_count = graph_node_count(graph);
    bool *varies = nodes_varying(graph, sources, count);
    Flow *flows = varies ? calloc(node_count, sizeof *flows) : NULL;
    for (size_t id = 0; flows && id < node_count; id++) {
        flows[id].varies = varies[id];
    }
    free(varies);
    if (!flows) {
        for (size_t i = 0; i < count; i++) {
            gradients[i] = graph_fail(graph, "out of memory");
        }
        return;
    }
    propagate(loss, flows);
    for (size_t i = 0; i < count; i++) {
        Tensor gradient = flows[sources[i]->id].gradient;
        gradients[i] = gradient ? gradient : graph_zeros(graph, sources[i]->shape);
    }
    free(flows);
}
