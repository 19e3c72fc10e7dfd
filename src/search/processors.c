#include "search/processors.h"

#include <math.h>

#include "base/sizes.h"
#include "model/nn/layers.h"
#include "search/beams.h"
#include "search/token_set.h"

static const double MILLION = 1e6;

Processors processors_of(const SearchSettings *search, size_t vocabulary) {
    Sampling sampling = search->sampling;
    bool bans = search->no_repeat_size > 0 || search->min_length > 1 || search->bad_words;
    /* Beams must be left something to go on with, beside the end tokens. */
    size_t least_kept = smaller(search->beams > 1 ? search->end_token_count + 1 : 1, vocabulary);
    return (Processors){
        .has_beams = search->beams > 1,
        .seen_size = search->repetition_penalty != 1 ? token_set_size(vocabulary) : 0,
        .banned_size = bans ? token_set_size(vocabulary) : 0,
        .samples = sampling.is_on,
        .renormalises = search->renormalises && search->beams > 1, /* only they compare sums */
        .has_top_p = sampling.is_on && sampling.top_p<1, .top_k = sampling.top_k> 0 &&
                             sampling.top_k < vocabulary
                         ? larger(sampling.top_k, least_kept)
                         : 0,
        .least_kept = least_kept,
        .offers = smaller(beams_offers_needed(search), vocabulary)};
}

void processors_write_factors(const SearchSettings *search, int32_t factors[FACTOR_COUNT]) {
    factors[FACTOR_PENALTY] = (int32_t)lround(search->repetition_penalty * MILLION);
    factors[FACTOR_TEMPERATURE] = (int32_t)lround(search->sampling.temperature * MILLION);
    factors[FACTOR_TOP_P] = (int32_t)lround(search->sampling.top_p * MILLION);
}

static Tensor factor(ProcessorInputs inputs, int64_t which) {
    Tensor millionths =
        tensor_convert(tensor_slice(inputs.factors, 0, which, which + 1), DTYPE_F32);
    return tensor_divide(millionths, tensor_scalar(millionths, MILLION));
}

/* [beams, size] -> [beams, vocabulary] */
static Tensor members(Tensor sets, int64_t vocabulary) {
    int64_t beams = tensor_size(sets, 0);
    int64_t size = tensor_size(sets, 1);
    Tensor shifted =
        tensor_shift_right(tensor_reshape(tensor_convert(sets, DTYPE_U32), DIMS(beams, 1, size)),
                           layer_column(graph_iota(tensor_graph(sets), DTYPE_U32, TOKEN_SET_BITS)));
    Tensor lowest_bits = tensor_times(shifted, 0x1p31); /* the others overflow */
    Tensor bits = tensor_slice(tensor_reshape(lowest_bits, DIMS(beams, TOKEN_SET_BITS * size)), 1,
                               0, vocabulary);
    return tensor_compare(bits, AT_LEAST, tensor_scalar(bits, 1));
}

static Tensor penalise(Tensor scores, Tensor is_seen, Tensor penalty) {
    Tensor lowered =
        tensor_select(tensor_compare(scores, LESS, tensor_scalar(scores, 0)),
                      tensor_multiply(scores, penalty), tensor_divide(scores, penalty));
    return tensor_select(is_seen, lowered, scores);
}

/* By adding, so that a NaN stays one and is reported. */
static Tensor rule_out(Tensor scores, Tensor is_out) {
    return tensor_add(scores, tensor_select(is_out, tensor_scalar(scores, 2 * RULED_OUT),
                                            tensor_scalar(scores, 0)));
}

static Tensor rule_out_below(Tensor scores, Tensor threshold) {
    return rule_out(scores, tensor_compare(scores, LESS, threshold));
}

static Tensor sum_of_each(Tensor x) {
    return layer_column(tensor_sum(x, DIMS(1)));
}

static Tensor last_of_each(Tensor x) {
    return tensor_slice(x, 1, tensor_size(x, 1) - 1, tensor_size(x, 1));
}

/* Scores 32 below the best have no mass to speak of, and so many halvings of that range leave less
 * than the rounding of a score. */
enum { SCORE_RANGE = 32, HALVINGS = 30 };

typedef struct {
    Tensor scores, masses; /* the best are 0 and 1 */
    Tensor wanted;
} Nucleus;

static void halve(const void *context, Tensor index, Tensor *bounds) {
    (void)index;
    const Nucleus *nucleus = context;
    Tensor middle = tensor_times(tensor_add(bounds[0], bounds[1]), 0.5);
    Tensor mass = sum_of_each(tensor_select(tensor_compare(nucleus->scores, LESS, middle),
                                            tensor_scalar(middle, 0), nucleus->masses));
    Tensor is_short = tensor_compare(mass, LESS, nucleus->wanted);
    bounds[0] = tensor_select(is_short, bounds[0], middle);
    bounds[1] = tensor_select(is_short, middle, bounds[1]);
}

/* The highest score such that those from there up have the wanted mass. Bisection finds it among
 * any number of tokens, and needs no sorting. */
static Tensor nucleus_threshold(Tensor scores, Tensor wanted) {
    Graph *graph = tensor_graph(scores);
    Nucleus nucleus = {scores, tensor_exp(scores), wanted};
    Tensor zeros = graph_zeros(graph, tensor_shape(wanted));
    Tensor bounds[] = {tensor_plus(zeros, -SCORE_RANGE), zeros};
    tensor_loop(graph_constant(graph, DTYPE_I32, 0), graph_constant(graph, DTYPE_I32, HALVINGS),
                halve, &nucleus, bounds, COUNT_OF(bounds));
    return bounds[0];
}

/* Top-k, then top-p. Both keep all tokens that tie with the last one kept. */
static Tensor keep_likeliest(Processors processors, Tensor scores, Tensor top_p) {
    scores = tensor_barrier(scores); /* a threshold must equal one of the scores */
    Tensor candidates = scores;
    if (processors.top_k > 0) {
        candidates = tensor_top(scores, (int64_t)processors.top_k);
        scores = rule_out_below(scores, last_of_each(candidates));
    }
    if (!processors.has_top_p) {
        return scores;
    }
    Tensor best = layer_column(tensor_max(candidates, DIMS(1)));
    Tensor relative = tensor_subtract(scores, best);
    candidates = tensor_subtract(candidates, best);
    Tensor threshold =
        nucleus_threshold(candidates, tensor_multiply(sum_of_each(tensor_exp(relative)), top_p));
    if (processors.least_kept > 1) {
        Tensor least = last_of_each(tensor_top(candidates, (int64_t)processors.least_kept));
        threshold = tensor_select(tensor_compare(least, LESS, threshold), least, threshold);
    }
    return rule_out(scores, tensor_compare(relative, LESS, threshold));
}

/* With Gumbel noise added, the highest scores are a sample without replacement. Each token has its
 * own noise, so rounding changes a sample only when the two highest all but tie. */
static Tensor gumbel_noise(Tensor keys, Tensor tokens) {
    Tensor bits = layer_random_bits(tensor_convert(keys, DTYPE_U32), tokens);
    Tensor uniform =
        tensor_times(tensor_plus(tensor_convert(bits, DTYPE_F32), 0.5), 0x1p-32 * (1 - 0x1p-23));
    /* -log(1 - u), by its series where 1 - u would lose the digits that let a rare token win. */
    Tensor exponential =
        tensor_select(tensor_compare(uniform, LESS, tensor_scalar(uniform, 0x1p-9)),
                      tensor_multiply(uniform, tensor_plus(tensor_times(uniform, 0.5), 1)),
                      tensor_negate(tensor_log(tensor_plus(tensor_negate(uniform), 1))));
    return tensor_negate(tensor_log(exponential));
}

Offered processors_apply(Processors processors, ProcessorInputs inputs, Tensor logits) {
    int64_t vocabulary = tensor_size(logits, 1);
    /* The penalty acts on log-probabilities with beams, and on logits without. */
    Tensor scores = processors.has_beams ? layer_log_softmax(logits) : logits;
    if (processors.seen_size > 0) {
        scores = penalise(scores, members(inputs.seen, vocabulary), factor(inputs, FACTOR_PENALTY));
    }
    scores = processors.has_beams ? scores : layer_log_softmax(scores);
    if (processors.samples) {
        scores = tensor_divide(scores, factor(inputs, FACTOR_TEMPERATURE));
    }
    if (processors.banned_size > 0) {
        scores = rule_out(scores, members(inputs.banned, vocabulary));
    }
    if (processors.samples) {
        scores = keep_likeliest(processors, scores, factor(inputs, FACTOR_TOP_P));
    }
    if (processors.renormalises) { /* even if every token is ruled out, each stays so */
        scores = rule_out(layer_log_softmax(scores),
                          tensor_compare(scores, LESS, tensor_scalar(scores, RULED_OUT)));
    }
    if (processors.samples) {
        Tensor all = graph_iota(tensor_graph(logits), DTYPE_U32, vocabulary);
        scores = tensor_add(scores, gumbel_noise(inputs.keys, all));
    }
    Offered offered = {.tokens = tensor_top_places(scores, (int64_t)processors.offers)};
    offered.scores = offered.priorities = tensor_top(scores, (int64_t)processors.offers);
    if (processors.samples) {
        offered.scores = tensor_subtract(
            offered.scores, gumbel_noise(inputs.keys, tensor_convert(offered.tokens, DTYPE_U32)));
    }
    return offered;
}
