/* The losses of an update: sentence-transformers' MultipleNegativesRankingLoss and CoSENTLoss. */
#include "base/sizes.h"
#include "task/embed/embed.h"

enum { MOST_SIMILARITIES = 1 << 20, FEWEST_ANCHORS = 128 }; /* at a time */

static const double HIDDEN = -1e30;

static Tensor squared_lengths(Tensor vectors) {
    return tensor_sum(tensor_square(vectors), DIMS(1));
}

static Tensor unit_vectors(Tensor vectors) {
    Tensor squares = tensor_maximum(squared_lengths(vectors), tensor_scalar(vectors, 1e-20));
    return tensor_multiply(vectors, layer_column(tensor_rsqrt(squares)));
}

/* Until embed_compare replaces them, the losses only show whether the vectors are finite. */
Objective embed_objective(const Task *task, Tensor vectors, Truth truth) {
    (void)truth;
    Tensor given = task->setup.model->sentence.normalizes ? unit_vectors(vectors) : vectors;
    given = tensor_slice(given, 1, 0, (int64_t)embed_width(task));
    return (Objective){squared_lengths(given), tensor_pad(given, 1, 0, EXTRA_COUNT)};
}

/* x [examples], places [n] -> [n] */
static Tensor at(Tensor x, Tensor places) {
    return tensor_reshape(tensor_take_rows(layer_column(x), places), tensor_shape(places).dims);
}

static Tensor is_positive(Tensor x) {
    return tensor_compare(x, GREATER, tensor_scalar(x, 0));
}

/* An absent group has the last place, and no second text. */
static Tensor second_places(JointTruth truth) {
    Tensor is_present = is_positive(at(truth.weights, truth.starts));
    return tensor_add(truth.starts, tensor_convert(is_present, DTYPE_I32));
}

/* log(1 + the sum of exp(gaps)) along the first axis, shifted so that no power overflows. Unlike a
 * softmax less 1, its gradient keeps its digits when the loss is tiny. */
static Tensor log_one_plus_powers(Tensor gaps) {
    Tensor shift =
        tensor_stop_gradient(tensor_maximum(tensor_max(gaps, DIMS(0)), tensor_scalar(gaps, 0)));
    Tensor sum = tensor_sum(tensor_exp(tensor_subtract(gaps, shift)), DIMS(0));
    return tensor_add(shift, tensor_log(tensor_add(tensor_exp(tensor_negate(shift)), sum)));
}

typedef struct {
    Tensor vectors; /* of length 1 */
    JointTruth truth;
    double scale;
} Batch;

/* [examples, anchors]: above 0 where the example's text is the positive of a row with this anchor's
 * text. */
static Tensor known_positives(JointTruth truth, Tensor anchor_twins) {
    Tensor is_same =
        tensor_compare(layer_column(at(truth.twins, truth.starts)), EQUAL, anchor_twins);
    Tensor links = tensor_multiply(tensor_convert(is_same, DTYPE_F32),
                                   layer_column(at(truth.weights, truth.starts)));
    Tensor twins =
        tensor_convert(tensor_maximum(truth.twins, tensor_scalar(truth.twins, 0)), DTYPE_I32);
    Shape shape = {DTYPE_F32, DIMS(tensor_size(twins, 0), tensor_size(anchor_twins, 0))};
    Tensor by_text = tensor_add_rows(graph_zeros(tensor_graph(twins), shape),
                                     at(twins, second_places(truth)), links);
    return tensor_take_rows(by_text, twins);
}

/* [examples, anchors]: above 0 where the example must not count as a negative of the anchor. */
static Tensor no_negatives(JointTruth truth, Tensor starts) {
    Tensor anchor_twins = at(truth.twins, starts);
    Tensor is_absent = tensor_compare(truth.twins, LESS, tensor_scalar(truth.twins, 0));
    Tensor is_no_candidate = tensor_add(truth.weights, tensor_convert(is_absent, DTYPE_F32));
    Tensor is_anchor = tensor_compare(layer_column(truth.twins), EQUAL, anchor_twins);
    return tensor_add(
        tensor_add(known_positives(truth, anchor_twins), tensor_convert(is_anchor, DTYPE_F32)),
        layer_column(is_no_candidate));
}

/* [groups]: the scaled cosine of each one's first two texts. */
static Tensor pair_logits(const Batch *batch) {
    JointTruth truth = batch->truth;
    Tensor products = tensor_multiply(tensor_take_rows(batch->vectors, truth.starts),
                                      tensor_take_rows(batch->vectors, second_places(truth)));
    return tensor_times(tensor_sum(products, DIMS(1)), batch->scale);
}

enum { STARTS, WEIGHTS, ANCHORS, OWN_LOGITS };

/* The weighted sum of some anchors' cross-entropies. */
static void rank_anchors(const void *context, const Tensor *parts, Tensor *results) {
    const Batch *batch = context;
    Tensor logits =
        tensor_einsum("eh,ah->ea", batch->vectors, tensor_times(parts[ANCHORS], batch->scale));
    Tensor gaps =
        tensor_select(is_positive(no_negatives(batch->truth, parts[STARTS])),
                      tensor_scalar(logits, HIDDEN), tensor_subtract(logits, parts[OWN_LOGITS]));
    results[0] = tensor_sum_all(tensor_multiply(log_one_plus_powers(gaps), parts[WEIGHTS]));
}

static Tensor in_batch_loss(const Batch *batch) {
    Tensor starts = batch->truth.starts;
    Tensor weights = at(batch->truth.weights, starts);
    size_t anchors = (size_t)tensor_size(starts, 0);
    size_t fitting = MOST_SIMILARITIES / (size_t)tensor_size(batch->vectors, 0);
    size_t chunks = divide_up(anchors, larger(fitting, FEWEST_ANCHORS));
    Chunks formula = {
        rank_anchors,
        batch,
        {starts, weights, tensor_take_rows(batch->vectors, starts), pair_logits(batch)},
        chunks > 1 ? (int64_t)round_up(divide_up(anchors, chunks), 8) : 0};
    return tensor_divide(tensor_sum_chunks(formula, &batch->vectors, 1), tensor_sum_all(weights));
}

/* log(1 + the sum of exp(c_a - c_b)) over the pairs a and b where a has the lower score. */
static Tensor cosent_loss(const Batch *batch) {
    JointTruth truth = batch->truth;
    Tensor cosines = pair_logits(batch);
    Tensor scores = at(truth.values, truth.starts);
    Tensor weights = at(truth.weights, truth.starts);
    Tensor hidden = tensor_scalar(cosines, HIDDEN);
    Tensor gaps = tensor_select(tensor_compare(layer_column(scores), LESS, scores),
                                tensor_subtract(layer_column(cosines), cosines), hidden);
    gaps =
        tensor_select(is_positive(tensor_multiply(layer_column(weights), weights)), gaps, hidden);
    return log_one_plus_powers(
        tensor_reshape(gaps, DIMS(tensor_size(gaps, 0) * tensor_size(gaps, 1))));
}

Tensor embed_joint_loss(const Task *task, Tensor vectors, JointTruth truth) {
    Batch batch = {unit_vectors(tensor_slice(vectors, 1, 0, (int64_t)embed_width(task))), truth,
                   task->setup.options->similarity_scale};
    return ((const Embed *)task)->is_scored[SPLIT_TRAIN] ? cosent_loss(&batch)
                                                         : in_batch_loss(&batch);
}
