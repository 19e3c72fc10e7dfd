#include "model/nn/attention_blocks.h"

#include <math.h>

#include "base/sizes.h"
#include "model/nn/attention_scores.h"
#include "model/nn/layers.h"

/* The arrays that the loops read. Those of tokens are [blocks, block size, ...], with the blocks of
 * all rows in turn. The relative terms cover the padded length. */
typedef enum {
    QUERY,
    KEY,
    VALUE,
    RELATIVE_BIAS,
    RELATIVE_KEYS,
    RELATIVE_QUERIES,
    WITH_GRADIENTS, /* the number of those above */
    QUERY_SEGMENTS = WITH_GRADIENTS,
    QUERY_DROPOUT_KEYS,
    KEY_SEGMENTS,
    KEY_POSITIONS,
    LOG_SUMS, /* [blocks, heads, block size]: the logarithm of softmax's denominator */
    OPERAND_COUNT,
} Operand;

typedef struct {
    Scope scope;
    int64_t rows;
    double dropout, cap;
    bool causal;
    int64_t window;
} Settings;

/* For each block of queries, the first block of keys that it may see and the one after the last. */
typedef struct {
    Tensor firsts, ends;
} KeyRanges;

typedef struct {
    const Settings *settings;
    const Tensor *whole; /* by Operand */
    KeyRanges ranges;
    Tensor query_block; /* its number, in the inner loop */
    /* For the gradients: that of the result, and its product with the result like LOG_SUMS. */
    Tensor g, g_times_result;
} Loops;

/* The lowest and highest segment in each block, [rows, blocks in a row]. Padding is left out. */
typedef struct {
    Tensor low, high;
} SegmentSpan;

static Tensor lowest_of_last(Tensor x) {
    return tensor_negate(tensor_max(tensor_negate(x), DIMS(2)));
}

static SegmentSpan segment_span(Tensor segments, int64_t rows) {
    Tensor x =
        tensor_reshape(tensor_convert(segments, DTYPE_F32),
                       DIMS(rows, tensor_size(segments, 0) / rows, tensor_size(segments, 1)));
    Tensor is_padding = tensor_compare(x, EQUAL, tensor_scalar(x, 0));
    return (SegmentSpan){lowest_of_last(tensor_select(is_padding, tensor_scalar(x, INFINITY), x)),
                         tensor_max(x, DIMS(2))};
}

/* `numbers` where a >= b, and -1 elsewhere. */
static Tensor only_if_at_least(Tensor a, Tensor b, Tensor numbers) {
    return tensor_select(tensor_compare(a, AT_LEAST, b), numbers, tensor_scalar(numbers, -1));
}

static KeyRanges key_ranges(const Settings *settings, const Tensor *whole) {
    Graph *graph = settings->scope.graph;
    int64_t rows = settings->rows;
    int64_t query_blocks = tensor_size(whole[QUERY], 0);
    int64_t key_blocks = tensor_size(whole[KEY], 0);
    Dims across = DIMS(rows, 1, key_blocks / rows);
    SegmentSpan queries = segment_span(whole[QUERY_SEGMENTS], rows);
    SegmentSpan keys = segment_span(whole[KEY_SEGMENTS], rows);
    Tensor numbers = tensor_reshape(graph_iota(graph, DTYPE_F32, key_blocks), across);
    Tensor own = tensor_reshape(graph_iota(graph, DTYPE_F32, query_blocks),
                                DIMS(rows, query_blocks / rows, 1));

    /* [rows, query blocks, key blocks]: the key block's number, or -1 if it is hidden. */
    Tensor seen =
        only_if_at_least(layer_per_token(queries.high), tensor_reshape(keys.low, across), numbers);
    seen = only_if_at_least(tensor_reshape(keys.high, across), layer_per_token(queries.low), seen);
    if (settings->causal) {
        seen = only_if_at_least(own, numbers, seen);
    }
    if (settings->window > 0) {
        double reach = ceil((double)settings->window / (double)tensor_size(whole[KEY], 1));
        seen = only_if_at_least(tensor_plus(own, reach), numbers, seen);
        seen = only_if_at_least(tensor_plus(numbers, reach), own, seen);
    }
    Tensor firsts = lowest_of_last(tensor_select(tensor_compare(seen, LESS, tensor_scalar(seen, 0)),
                                                 tensor_scalar(seen, (double)key_blocks), seen));
    Tensor ends = tensor_plus(tensor_max(seen, DIMS(2)), 1);
    return (KeyRanges){tensor_reshape(tensor_convert(firsts, DTYPE_I32), DIMS(query_blocks)),
                       tensor_reshape(tensor_convert(ends, DTYPE_I32), DIMS(query_blocks))};
}

static void loop_over_queries(const Loops *loops, LoopBody *body, Tensor *carried, size_t count) {
    Tensor firsts = loops->ranges.firsts;
    tensor_loop(tensor_scalar(firsts, 0), tensor_scalar(firsts, (double)tensor_size(firsts, 0)),
                body, loops, carried, count);
}

static void loop_over_keys(Loops loops, Tensor query_block, LoopBody *body, Tensor *carried,
                           size_t count) {
    loops.query_block = query_block;
    Tensor first = tensor_reshape(tensor_slice_at(loops.ranges.firsts, query_block, 1), NO_DIMS);
    Tensor end = tensor_reshape(tensor_slice_at(loops.ranges.ends, query_block, 1), NO_DIMS);
    tensor_loop(first, end, body, &loops, carried, count);
}

/* What a pair of blocks reads of each operand, and where that starts. */
typedef struct {
    Tensor parts[OPERAND_COUNT], starts[OPERAND_COUNT];
    Tensor lead; /* as attention_scores takes it */
} Pair;

static Pair pair_at(const Loops *loops, Tensor key_block) {
    int64_t size = tensor_size(loops->whole[QUERY], 1);
    Pair pair = {.lead =
                     tensor_times(tensor_subtract(key_block, loops->query_block), (double)size)};
    for (Operand i = 0; i < OPERAND_COUNT; i++) {
        Tensor whole = loops->whole[i];
        bool is_relative = i >= RELATIVE_BIAS && i <= RELATIVE_QUERIES;
        bool is_of_keys = i == KEY || i == VALUE || i == KEY_SEGMENTS || i == KEY_POSITIONS;
        if (whole && is_relative) {
            int64_t unshifted = tensor_size(whole, 0) / 2 - size;
            pair.starts[i] = tensor_plus(
                i == RELATIVE_QUERIES ? tensor_negate(pair.lead) : pair.lead, (double)unshifted);
            pair.parts[i] = tensor_slice_at(whole, pair.starts[i], 2 * size);
        } else if (whole) {
            pair.starts[i] = is_of_keys ? key_block : loops->query_block;
            pair.parts[i] = tensor_slice_at(whole, pair.starts[i], 1);
        }
    }
    return pair;
}

/* A pair as attention between two short rows. `keys` is filled, and must last as long. */
static Attention pair_attention(const Settings *settings, const Tensor *parts, RowPlaces *keys) {
    *keys = (RowPlaces){.segments = parts[KEY_SEGMENTS], .positions = parts[KEY_POSITIONS]};
    return (Attention){
        .query = parts[QUERY],
        .key = parts[KEY],
        .value = parts[VALUE],
        .dropout = settings->dropout,
        .cap = settings->cap,
        .attended = keys,
        .causal = settings->causal,
        .window = settings->window,
        .relative = {parts[RELATIVE_BIAS], parts[RELATIVE_KEYS], parts[RELATIVE_QUERIES]}};
}

static RowPlaces pair_queries(const Tensor *parts) {
    return (RowPlaces){.segments = parts[QUERY_SEGMENTS], .keys = parts[QUERY_DROPOUT_KEYS]};
}

/* What the forward loops carry: softmax over the keys so far, as its result and its LOG_SUMS. */
enum { RESULT, LOG_SUM, FORWARD_COUNT };

static void add_keys_to_result(const void *context, Tensor key_block, Tensor *carried) {
    const Loops *loops = context;
    Pair pair = pair_at(loops, key_block);
    RowPlaces keys;
    RowPlaces queries = pair_queries(pair.parts);
    Attention attention = pair_attention(loops->settings, pair.parts, &keys);
    Scope scope = loops->settings->scope;

    Tensor scores = attention_scores(attention, queries, pair.lead);
    Tensor highest = tensor_maximum(carried[LOG_SUM], tensor_max(scores, DIMS(3)));
    Tensor powers = tensor_exp(tensor_subtract(scores, along_scores(highest)));
    Tensor earlier = tensor_exp(tensor_subtract(carried[LOG_SUM], highest));
    Tensor sum = tensor_add(earlier, tensor_sum(powers, DIMS(3)));
    Tensor share = tensor_divide(tensor_scalar(sum, 1), sum);
    carried[RESULT] =
        tensor_add(tensor_multiply(carried[RESULT], along_values(tensor_multiply(earlier, share))),
                   attention_mix_shares(scope, attention, queries, powers, share));
    carried[LOG_SUM] = tensor_add(highest, tensor_log(sum));
}

static Tensor zeros_like(Tensor x, DType dtype, int64_t count) {
    Dims dims = tensor_shape(x).dims;
    dims.at[0] = count;
    return graph_zeros(tensor_graph(x), (Shape){dtype, dims});
}

static void attend_from_block(const void *context, Tensor query_block, Tensor *carried) {
    /* Far above a hidden score, so that hidden keys get no weight even before any is seen. */
    Tensor block[FORWARD_COUNT] = {
        zeros_like(carried[RESULT], DTYPE_F32, 1),
        tensor_plus(zeros_like(carried[LOG_SUM], DTYPE_F32, 1), HIDDEN_SCORE / 2)};
    loop_over_keys(*(const Loops *)context, query_block, add_keys_to_result, block, FORWARD_COUNT);
    for (size_t i = 0; i < FORWARD_COUNT; i++) {
        carried[i] = tensor_update_at(carried[i], query_block,
                                      tensor_convert(block[i], tensor_shape(carried[i]).dtype));
    }
}

/* With the denominator held fixed, the gradient of a query's result r = sum(w v) lacks only the
 * term
 * -(g . r) dw. So each pair's share of the gradients is that of g . sum(w v) - (g . r) sum(w). */
static void add_pair_to_gradients(const void *context, Tensor key_block, Tensor *sums) {
    const Loops *loops = context;
    Pair pair = pair_at(loops, key_block);
    RowPlaces keys;
    RowPlaces queries = pair_queries(pair.parts);
    Attention attention = pair_attention(loops->settings, pair.parts, &keys);

    Tensor weights = tensor_exp(tensor_subtract(attention_scores(attention, queries, pair.lead),
                                                along_scores(pair.parts[LOG_SUMS])));
    Tensor g = tensor_convert(tensor_slice_at(loops->g, loops->query_block, 1), DTYPE_F32);
    Tensor g_times_result = tensor_slice_at(loops->g_times_result, loops->query_block, 1);
    Tensor mixed = attention_mix(loops->settings->scope, attention, queries, weights);
    Tensor loss =
        tensor_subtract(tensor_sum_all(tensor_multiply(g, mixed)),
                        tensor_sum_all(tensor_multiply(along_scores(g_times_result), weights)));
    for (Operand i = 0; i < WITH_GRADIENTS; i++) {
        pair.parts[i] = pair.parts[i] ? pair.parts[i] : tensor_scalar(loss, 0);
    }
    Tensor gradients[WITH_GRADIENTS];
    tensor_gradients(loss, pair.parts, WITH_GRADIENTS, gradients);
    for (Operand i = 0; i < WITH_GRADIENTS; i++) {
        if (sums[i]) {
            Tensor so_far = tensor_slice_at(sums[i], pair.starts[i], tensor_size(gradients[i], 0));
            sums[i] = tensor_update_at(sums[i], pair.starts[i],
                                       tensor_add(so_far, tensor_convert(gradients[i], DTYPE_F32)));
        }
    }
}

static void add_block_to_gradients(const void *context, Tensor query_block, Tensor *sums) {
    loop_over_keys(*(const Loops *)context, query_block, add_pair_to_gradients, sums,
                   WITH_GRADIENTS);
}

static void build_gradients(const void *settings, const Tensor *whole, Tensor result, Tensor g,
                            Tensor *gradients) {
    Tensor products =
        tensor_multiply(tensor_convert(g, DTYPE_F32), tensor_convert(result, DTYPE_F32));
    Loops loops = {settings, whole, key_ranges(settings, whole), .g = g,
                   .g_times_result =
                       tensor_transpose(tensor_sum(products, DIMS(3)), DIMS(0, 2, 1))};
    for (Operand i = 0; i < WITH_GRADIENTS; i++) {
        gradients[i] = whole[i] ? zeros_like(whole[i], DTYPE_F32, tensor_size(whole[i], 0)) : NULL;
    }
    loop_over_queries(&loops, add_block_to_gradients, gradients, WITH_GRADIENTS);
    for (Operand i = 0; i < WITH_GRADIENTS; i++) {
        gradients[i] = whole[i] ? tensor_convert(gradients[i], tensor_shape(whole[i]).dtype) : NULL;
    }
}

/* [rows, length, ...] -> [blocks, block size, ...], with padding at the end of each row. */
static Tensor split_into_blocks(Tensor x, int64_t block) {
    Dims dims = tensor_shape(x).dims;
    int64_t length = dims.at[1];
    int64_t count = (int64_t)divide_up((size_t)length, (size_t)block);
    dims.at[0] *= count;
    dims.at[1] = count > 1 ? block : length;
    return tensor_reshape(tensor_pad(x, 1, 0, count * dims.at[1] - length), dims);
}

Tensor attend_in_blocks(Scope scope, Attention attention, RowPlaces rows, int64_t block) {
    Tensor whole[OPERAND_COUNT] = {[QUERY] = split_into_blocks(attention.query, block),
                                   [RELATIVE_BIAS] = attention.relative.bias,
                                   [RELATIVE_KEYS] = attention.relative.keys,
                                   [RELATIVE_QUERIES] = attention.relative.queries};
    whole[KEY] = split_into_blocks(attention.key, block);
    whole[VALUE] = split_into_blocks(attention.value, block);
    whole[QUERY_SEGMENTS] = split_into_blocks(rows.segments, block);
    whole[QUERY_DROPOUT_KEYS] = split_into_blocks(rows.keys, block);
    whole[KEY_SEGMENTS] = split_into_blocks(attention.attended->segments, block);
    whole[KEY_POSITIONS] = split_into_blocks(attention.attended->positions, block);
    Dims blocked = tensor_shape(whole[QUERY]).dims;
    Dims padded = tensor_shape(attention.query).dims;
    int64_t length = padded.at[1];
    padded.at[1] = blocked.at[0] * blocked.at[1] / padded.at[0];
    for (Operand i = RELATIVE_BIAS; i <= RELATIVE_QUERIES; i++) {
        int64_t margin = padded.at[1] - length;
        whole[i] = whole[i] ? tensor_pad(whole[i], 0, margin, margin) : NULL;
    }

    Settings settings = {scope,         padded.at[0],     attention.dropout,
                         attention.cap, attention.causal, attention.window};
    Loops loops = {&settings, whole, .ranges = key_ranges(&settings, whole)};
    Tensor carried[FORWARD_COUNT] = {graph_zeros(scope.graph, (Shape){scope.compute, blocked})};
    carried[LOG_SUM] = graph_zeros(
        scope.graph, (Shape){DTYPE_F32, DIMS(blocked.at[0], blocked.at[2], blocked.at[1])});
    loop_over_queries(&loops, attend_from_block, carried, FORWARD_COUNT);
    whole[LOG_SUMS] = carried[LOG_SUM];
    Tensor result = tensor_with_gradient(
        carried[RESULT], (GradientRule){build_gradients, &settings, sizeof settings}, whole,
        OPERAND_COUNT);
    return tensor_slice(tensor_reshape(result, padded), 1, 0, length);
}
