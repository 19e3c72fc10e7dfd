/* The inside of a graph, for the files of this folder only. */
#ifndef PACKTRAIN_GRAPH_NODE_H
#define PACKTRAIN_GRAPH_NODE_H

#include "base/arena.h"
#include "base/bytes.h"
#include "graph/graph.h"

/* A primitive has a builder with its shape rule, a case in gradient.c, a row in
 * stablehlo_operation.c and a test in tests/graph/test_primitives.c. */
typedef enum {
    OP_PLACEHOLDER,
    OP_INPUT,
    OP_CONSTANT,
    OP_VECTOR,
    OP_IOTA,
    OP_NEGATE,
    OP_EXP,
    OP_EXPM1,
    OP_LOG,
    OP_TANH,
    OP_SINE,
    OP_COSINE,
    OP_ERF,
    OP_SQRT,
    OP_RSQRT,
    OP_IS_FINITE,
    OP_CONVERT,
    OP_STOP_GRADIENT,
    OP_BARRIER,
    OP_CHECKPOINT,
    OP_ADD,
    OP_SUBTRACT,
    OP_MULTIPLY,
    OP_DIVIDE,
    OP_MAXIMUM,
    OP_XOR,
    OP_SHIFT_RIGHT,
    OP_COMPARE,
    OP_SELECT,
    OP_BROADCAST,
    OP_RESHAPE,
    OP_TRANSPOSE,
    OP_SLICE,
    OP_PAD,
    OP_SLICE_AT,
    OP_UPDATE_AT,
    OP_SUM,
    OP_MAX,
    OP_TAKE_ROWS,
    OP_ADD_ROWS,
    OP_SET_ROWS,
    OP_TOP,
    OP_TOP_PLACES,
    OP_DOT,
    OP_KERNEL,
    OP_KERNEL_RESULT,
    OP_SUM_REPLICAS,
    OP_OWN_PART,
    OP_SCATTER_SUM,
    OP_GATHER_REPLICAS,
    OP_WITH_GRADIENT, /* of the value and the saved tensors */
    /* A loop's body is the nodes between its start and its end, which have no value themselves. */
    OP_LOOP_START, /* of the end index, the first index and the first carried values */
    OP_LOOP_END,   /* of the start, the next index and the next carried values */
    OP_LOOP_VALUE, /* of a start, in the body; or of an end, after it */
} Op;

enum { MAX_OPERANDS = 16 };

/* A letter for each axis of a tensor. */
typedef struct {
    char text[MAX_RANK + 1];
} Letters;

/* The result's axes are the batch ones, then the free ones of a, then those of b. A kernel
 * takes them in any order. */
typedef struct {
    Letters a, b, result;
} DotLetters;

/* What a slice takes off, or a pad adds to, the two ends of an axis. */
typedef struct {
    int axis;
    int64_t before, after;
} Margins;

typedef struct {
    const char *name, *settings;
    const Shape *results;
    int result_count;
    bool in_place; /* the results replace the first operands */
} KernelUse;

typedef struct {
    GradientRule rule;
    bool is_saved[MAX_OPERANDS - 1]; /* false where the rule's list has NULL */
} OwnGradient;

typedef struct Node {
    Graph *graph;
    size_t id; /* its index in the graph; operands have lower ones */
    Op op;
    Shape shape;
    Tensor operands[MAX_OPERANDS]; /* NULL past the last */
    union {
        double value;          /* constant */
        const double *values;  /* vector; in the arena */
        Comparison comparison; /* compare */
        bool only_waits;       /* select, of tensor_after */
        Dims axes;       /* broadcast, transpose, sum, max, parts of replicas; a result's number */
        Margins margins; /* slice, pad */
        DotLetters letters; /* dot */
        KernelUse kernel;
        OwnGradient own; /* with gradient */
        int place;       /* loop value: 0 for the index, then the carried values */
    };
} Node;

typedef struct {
    Tensor value;
    Tensor donor; /* or NULL */
} Output;

struct Graph {
    Arena arena;
    Bytes nodes;   /* Tensor */
    Bytes outputs; /* Output */
    size_t input_count;
    int replicas;
    bool is_for_cpu;
    Instructions kernels;
    Node placeholder;
    Error error;
};

/* Adds a copy of `node` to the graph of its operands or, without any, to the one that it names. */
Tensor node_add(Node node);

size_t graph_node_count(const Graph *graph);
Tensor graph_node(const Graph *graph, size_t id);

/* tensor_einsum with its formula taken apart. */
Tensor node_product(Tensor a, Letters of_a, Tensor b, Letters of_b, Letters of_result);
bool node_is_kernel_product(Tensor node);

/* By id, whether a node changes smoothly with a source. The caller frees it. NULL fails the graph.
 */
bool *nodes_varying(Graph *graph, const Tensor *sources, size_t count);

bool node_is_index(Tensor x); /* an i32 scalar */

/* first, first + 1, ... up to but without `end`. */
Dims axes_range(int first, int end);
bool axes_contain(Dims axes, int64_t axis);

#endif
