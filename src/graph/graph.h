/* A program as a graph of tensor operations with static shapes.
 *
 * A graph keeps its first error, and later operations yield a placeholder. So builders read as
 * formulas, with one graph_check at the end. */
#ifndef PACKTRAIN_GRAPH_GRAPH_H
#define PACKTRAIN_GRAPH_GRAPH_H

#include "base/error.h"
#include "base/shape.h"
#include "kernel/instructions.h"

typedef struct Graph Graph;

/* Belongs to its graph. Never NULL. */
typedef const struct Node *Tensor;

/* The program runs once on each of `replicas` devices. */
Graph *graph_new(int replicas, Error *error);
void graph_free(Graph *graph);

/* A few formulas are put in another way for the CPU's compiler, with the same values. */
void graph_aim_at_cpu(Graph *graph, bool is_for_cpu);
bool graph_is_for_cpu(const Graph *graph);

/* What is built from now on may call our own CPU kernels. See devices_kernels. */
void graph_use_kernels(Graph *graph, Instructions kernels);
bool graph_has_kernels(const Graph *graph, DType dtype); /* that compute in this type */

bool graph_check(const Graph *graph, Error *error);

/* Records an error, unless there is one, and returns the placeholder. */
Tensor graph_fail(Graph *graph, const char *format, ...) PRINTF_LIKE(2);

/* An array of `count` placeholders that lasts as long as the graph. NULL fails the graph. */
Tensor *graph_tensors(Graph *graph, size_t count);

/* Arguments and results are numbered in the order of these calls. */
Tensor graph_input(Graph *graph, Shape shape);
void graph_output(Tensor value);

/* A result that takes over the memory of the argument `donor`, which a run then consumes. */
void graph_output_in_place(Tensor value, Tensor donor);

size_t graph_input_count(const Graph *graph);
size_t graph_output_count(const Graph *graph);

Tensor graph_constant(Graph *graph, DType dtype, double value);                      /* a scalar */
Tensor graph_vector(Graph *graph, DType dtype, const double *values, int64_t count); /* copies */
Tensor graph_zeros(Graph *graph, Shape shape);
Tensor graph_iota(Graph *graph, DType dtype, int64_t count); /* 0, 1, ... count - 1 */

Graph *tensor_graph(Tensor x);
Shape tensor_shape(Tensor x);
int64_t tensor_size(Tensor x, int axis); /* a negative axis counts from the end */

/* Element by element. */
Tensor tensor_negate(Tensor x);
Tensor tensor_exp(Tensor x);
Tensor tensor_expm1(Tensor x);
Tensor tensor_log(Tensor x);
Tensor tensor_tanh(Tensor x);
Tensor tensor_sine(Tensor x);
Tensor tensor_cosine(Tensor x);
Tensor tensor_erf(Tensor x);
Tensor tensor_sqrt(Tensor x);
Tensor tensor_rsqrt(Tensor x);
Tensor tensor_is_finite(Tensor x);
Tensor tensor_convert(Tensor x, DType dtype);
Tensor tensor_stop_gradient(Tensor x);

/* x, computed once. Otherwise the compiler may compute it for each use, and round differently. */
Tensor tensor_barrier(Tensor x);

/* x. What is built between two of these is computed again for the gradients, instead of kept. */
Tensor tensor_checkpoint(Tensor x);

/* x, but not before `earlier` is computed. For a weight that is then gathered or widened for a
 * product: the product's gradient does that again, so that the large copy is not kept. */
Tensor tensor_after(Tensor x, Tensor earlier);

/* Operands have one element type, and broadcast against each other as in NumPy. */
Tensor tensor_add(Tensor a, Tensor b);
Tensor tensor_subtract(Tensor a, Tensor b);
Tensor tensor_multiply(Tensor a, Tensor b);
Tensor tensor_square(Tensor x);
Tensor tensor_divide(Tensor a, Tensor b);
Tensor tensor_maximum(Tensor a, Tensor b);
Tensor tensor_xor(Tensor a, Tensor b);
Tensor tensor_shift_right(Tensor a, Tensor bits);

typedef enum { EQUAL, NOT_EQUAL, LESS, GREATER, AT_LEAST } Comparison;

Tensor tensor_compare(Tensor a, Comparison comparison, Tensor b);
Tensor tensor_select(Tensor condition, Tensor if_true, Tensor if_false);

/* With a number of x's element type. */
Tensor tensor_scalar(Tensor x, double value);
Tensor tensor_plus(Tensor x, double value);
Tensor tensor_times(Tensor x, double value);

/* Axis i of x becomes axis axes[i] of the result, where it has the same size or had size 1. */
Tensor tensor_broadcast(Tensor x, Dims dims, Dims axes);
Tensor tensor_reshape(Tensor x, Dims dims);
Tensor tensor_transpose(Tensor x, Dims order); /* result axis i is axis order[i] of x */
Tensor tensor_slice(Tensor x, int axis, int64_t start, int64_t end);
Tensor tensor_pad(Tensor x, int axis, int64_t before, int64_t after); /* with zeros */

/* Along the first axis, from a `start` that is an i32 scalar. XLA clamps a bad one silently. */
Tensor tensor_slice_at(Tensor x, Tensor start, int64_t size);
Tensor tensor_update_at(Tensor x, Tensor start, Tensor part); /* x with `part` in that place */

/* The axes, in rising order, are dropped from the result. */
Tensor tensor_sum(Tensor x, Dims axes);
Tensor tensor_max(Tensor x, Dims axes);
Tensor tensor_sum_all(Tensor x);

/* table [n, d], rows [k] -> [k, d]. Check the rows on the host: XLA clamps bad ones silently. */
Tensor tensor_take_rows(Tensor table, Tensor rows);

/* `table` with values[i] added to its row rows[i]. */
Tensor tensor_add_rows(Tensor table, Tensor rows, Tensor values);

/* `table` with values[i] in place of its row rows[i]. Rows past the table's end are skipped, and
 * the others must differ. Has no gradient, like the next. */
Tensor tensor_set_rows(Tensor table, Tensor rows, Tensor values);

/* The `count` largest along the last axis, in falling order, and their places as i32. */
Tensor tensor_top(Tensor x, int64_t count);
Tensor tensor_top_places(Tensor x, int64_t count);

/* A product such as "ti,oi->to". Each letter stands once in at least two of the three parts. */
Tensor tensor_einsum(const char *formula, Tensor a, Tensor b);

/* Calls a kernel of kernel/kernel.h, where graph_has_kernels. Its results are f32 and have no
 * gradient. `dims` are theirs, or NULL if they replace the first operands in place. */
void tensor_kernel(const char *name, const char *settings, const Tensor *operands, int count,
                   const Dims *dims, Tensor *results, int result_count);

/* The sum of x over all replicas. */
Tensor tensor_sum_replicas(Tensor x);

/* An axis falls into equal parts, one for each replica in turn. None of these has a gradient. */
Tensor tensor_own_part(Tensor x, int axis);
Tensor tensor_scatter_sum(Tensor x, int axis);     /* the own part of the sum over all replicas */
Tensor tensor_gather_replicas(Tensor x, int axis); /* the whole of which x is the own part */

/* Builds one pass of a loop, by replacing each of `carried` with a tensor of the same shape. It may
 * read any earlier tensor, but what it builds must not be used after the loop. */
typedef void LoopBody(const void *context, Tensor index, Tensor *carried);

/* Runs the body for each index from `first` up to but without `end`, which are i32 scalars, and
 * leaves the last values in `carried`. NULL entries stay NULL. Has no gradient. */
void tensor_loop(Tensor first, Tensor end, LoopBody *body, const void *context, Tensor *carried,
                 size_t count);

/* Given the gradient `g` of `value`, sets those of the `saved` tensors that have one. It must use
 * no other tensors, because these may have been computed again. */
typedef struct {
    void (*build)(const void *settings, const Tensor *saved, Tensor value, Tensor g,
                  Tensor *gradients);
    const void *settings; /* the graph keeps a copy */
    size_t settings_size;
} GradientRule;

/* `value`, whose gradient goes by the rule to `saved`, and not through what computed it. Entries of
 * `saved` may be NULL. */
Tensor tensor_with_gradient(Tensor value, GradientRule rule, const Tensor *saved, size_t count);

enum { MOST_CHUNKED = 5 };

/* A formula that treats each place along the first axis on its own. A loop applies it to `size`
 * places at a time, so that its arrays never exist for all of them. It must have no loop itself. */
typedef struct {
    void (*build)(const void *context, const Tensor *parts, Tensor *results);
    const void *context;
    Tensor wholes[MOST_CHUNKED]; /* all but the first may be NULL; zeros fill the last chunk */
    int64_t size;                /* 0 for no loop */
} Chunks;

/* Joins the results that the formula sets; `results` must start as NULL. A loop has no gradient. */
void tensor_map_chunks(Chunks chunks, Tensor results[MOST_CHUNKED]);

/* Adds up the first result, an f32 scalar. The sum has gradients for `sources` only: the same loop
 * finds them, so that nothing is computed twice. */
Tensor tensor_sum_chunks(Chunks chunks, const Tensor *sources, size_t count);

/* Adds the nodes for gradients[i] = d loss / d sources[i]. The loss is a float scalar. */
void tensor_gradients(Tensor loss, const Tensor *sources, size_t count, Tensor *gradients);

#endif
