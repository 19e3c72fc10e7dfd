/* Adafactor as Transformers has it. A matrix keeps the mean squares of its gradient's rows and
 * columns. A vector keeps those of its values, as ROWS, and has no use for COLUMNS. */
#include "optim/rule.h"
#include "optim/squares.h"

enum { ROWS, COLUMNS, MEAN = ADAFACTOR_FACTORS };

static Dims moment_dims(Dims weight, size_t moment) {
    if (moment == MEAN) {
        return weight;
    }
    if (weight.rank < 2) {
        return moment == ROWS ? weight : NO_DIMS;
    }
    return DIMS(weight.at[moment]);
}

static bool is_factored(Tensor x) {
    return tensor_shape(x).dims.rank >= 2;
}

static bool has_mean(Step step) {
    return step.optimizer->moment_count > MEAN;
}

static Tensor per_value(Tensor sum, Tensor of) {
    return tensor_times(sum, 1 / (double)dims_product(tensor_shape(of).dims));
}

static Tensor rate_of(Tensor weight, Step step) {
    Tensor rate = step.settings[SETTING_RATE];
    if (step.optimizer->relative_step) { /* only the devices know yet which updates were skipped */
        Tensor limit = step.optimizer->warmup_init
                           ? tensor_times(step.number, RELATIVE_RATE_RISE)
                           : tensor_scalar(step.number, RELATIVE_RATE_LIMIT);
        Tensor falling = tensor_rsqrt(step.number);
        rate = tensor_select(tensor_compare(limit, LESS, falling), limit, falling);
    }
    if (step.optimizer->scale_parameter) {
        Tensor size = tensor_sqrt(per_value(squares_of_all(weight), weight));
        rate = tensor_multiply(rate, tensor_maximum(size, step.settings[SETTING_LEAST_SCALE]));
    }
    return rate;
}

/* The rate, lowered if the root mean square of the update would pass the threshold. */
static Tensor clipped_rate(Tensor weight, Tensor update_squares, Step step) {
    Tensor excess = tensor_divide(tensor_sqrt(per_value(update_squares, weight)),
                                  step.settings[SETTING_CLIP_THRESHOLD]);
    return tensor_divide(rate_of(weight, step), tensor_maximum(excess, tensor_scalar(excess, 1)));
}

/* g[i, j] / sqrt(rows[i] columns[j] / mean(rows)), clipped and times the rate. The factors meet the
 * gradient one at a time: both can be as small as eps1, and their product would be zero in f32. */
static Tensor matrix_change(Trained trained, Tensor unclipped, Step step) {
    Tensor rows = trained.moments[ROWS];
    Tensor row_mean = per_value(tensor_sum_all(rows), rows);
    Tensor by_column = tensor_multiply(tensor_rsqrt(trained.moments[COLUMNS]), step.shrink);
    Tensor row_sums = squares_of_rows(unclipped, tensor_square(by_column));
    Tensor squares = tensor_multiply(tensor_sum_all(tensor_divide(row_sums, rows)), row_mean);
    Tensor scale =
        tensor_multiply(tensor_sqrt(row_mean), clipped_rate(trained.weight, squares, step));
    Tensor by_row = tensor_multiply(tensor_rsqrt(rows), scale);
    return tensor_multiply(tensor_multiply(unclipped, by_column),
                           tensor_reshape(by_row, DIMS(tensor_size(rows, 0), 1)));
}

static Tensor change_of(Trained trained, Tensor unclipped, Step step) {
    if (is_factored(unclipped)) {
        return matrix_change(trained, unclipped, step);
    }
    Tensor update = tensor_multiply(tensor_multiply(unclipped, step.shrink),
                                    tensor_rsqrt(trained.moments[ROWS]));
    return tensor_multiply(update, clipped_rate(trained.weight, squares_of_all(update), step));
}

/* Mixes in the mean of `count` squares of the unclipped gradient, given their sum. */
static Tensor next_mean_square(Tensor average, Tensor sum, int64_t count, Step step) {
    Tensor log_share = tensor_multiply(step.settings[SETTING_DECAY_RATE], tensor_log(step.number));
    Tensor mean = tensor_multiply(tensor_times(sum, 1 / (double)count), tensor_square(step.shrink));
    Tensor fresh =
        tensor_multiply(tensor_add(mean, step.settings[SETTING_EPSILON]), tensor_exp(log_share));
    return tensor_subtract(fresh, tensor_multiply(average, tensor_expm1(log_share)));
}

static void update_moments(Trained *trained, Tensor unclipped, Step step) {
    Tensor *moments = trained->moments;
    if (is_factored(unclipped)) {
        int64_t height = tensor_size(unclipped, 0);
        Tensor ones = tensor_broadcast(tensor_scalar(unclipped, 1), DIMS(height), NO_DIMS);
        moments[ROWS] = next_mean_square(moments[ROWS], squares_of_rows(unclipped, NULL),
                                         tensor_size(unclipped, 1), step);
        moments[COLUMNS] =
            next_mean_square(moments[COLUMNS], squares_of_columns(unclipped, ones), height, step);
    } else {
        moments[ROWS] = next_mean_square(moments[ROWS], tensor_square(unclipped), 1, step);
    }
    if (has_mean(step)) {
        moments[MEAN] = tensor_add(tensor_multiply(moments[MEAN], step.settings[SETTING_BETA1]),
                                   tensor_multiply(change_of(*trained, unclipped, step),
                                                   step.settings[SETTING_ONE_MINUS_BETA1]));
    }
}

static Tensor next_weight(Trained trained, Tensor unclipped, Step step) {
    Tensor change = has_mean(step) ? trained.moments[MEAN] : change_of(trained, unclipped, step);
    if (trained.decays) {
        Tensor share =
            tensor_multiply(rate_of(trained.weight, step), step.settings[SETTING_WEIGHT_DECAY]);
        change = tensor_add(change, tensor_multiply(trained.weight, share));
    }
    return tensor_subtract(trained.weight, change);
}

const Rule ADAFACTOR_RULE = {{"exp_avg_sq_row", "exp_avg_sq_col", "exp_avg"},
                             moment_dims,
                             update_moments,
                             next_weight,
                             NULL};
