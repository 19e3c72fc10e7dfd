#include "train/best.h"

#include <math.h>
#include <string.h>

#include "base/bytes.h"
#include "base/strings.h"

static const char PREFIX[] = "eval_";

static const char *without_prefix(const char *name) {
    return name + (string_starts_with(name, PREFIX) ? strlen(PREFIX) : 0);
}

static json_t *find_score(json_t *scores, const char *name) {
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (scores, key, value) {
        if (string_equal(without_prefix(key), name)) {
            return value;
        }
    }
    return NULL;
}

/* Which scores a task gives is known only now, and a misspelt name should not end the run. */
static void warn_of_unknown(const char *metric, json_t *scores, Listener listener) {
    Bytes names = {0};
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (scores, key, value) {
        if (!string_ends_with(key, "runtime") && !string_ends_with(key, "_per_second")) {
            bytes_printf(&names, "%s%s", names.size ? ", " : "", without_prefix(key));
        }
    }
    event_warning(listener,
                  "--metric_for_best_model %s is none of the scores (%s), so the loss decides",
                  metric, bytes_text(&names));
    bytes_free(&names);
}

/* As in scikit-learn's neg_log_loss. */
static bool is_negated(const char *name) {
    return string_starts_with(name, "neg");
}

static bool is_cost(const char *name) {
    return string_ends_with(name, "loss") || (string_ends_with(name, "mse") && !is_negated(name)) ||
           string_starts_with(name, "rmse_") || string_equal(name, "perplexity");
}

bool best_update(Best *best, const BestSettings *settings, size_t step, json_t *scores,
                 Listener listener) {
    if (!settings->saves && !settings->metric && settings->patience == 0) {
        return false;
    }
    const char *name = settings->metric ? without_prefix(settings->metric) : "loss";
    bool rises = settings->has_direction ? settings->greater_is_better : !is_cost(name);
    json_t *value = find_score(scores, name);
    if (!value && settings->metric) {
        if (best->step == 0) {
            warn_of_unknown(settings->metric, scores, listener);
        }
        value = find_score(scores, "loss");
        rises = false;
    }
    if (best->step == 0 && rises && is_cost(name) && !is_negated(name)) {
        /* TrainingArguments fills this in for any name that does not end in "loss". */
        event_warning(listener,
                      "with --greater_is_better true, the model with the highest %s counts as the "
                      "best; for the lowest, set --greater_is_better false",
                      name);
    }
    double score = json_is_number(value) ? json_number_value(value) : NAN;
    double gain =
        best->step == 0 && !isnan(score) ? INFINITY : (score - best->score) * (rises ? 1 : -1);
    best->misses = gain > settings->threshold ? 0 : best->misses + 1;
    if (gain > 0) {
        best->step = step;
        best->score = score;
    }
    return gain > 0 && settings->saves;
}

bool best_stops_early(Best best, const BestSettings *settings) {
    return settings->patience > 0 && best.misses >= settings->patience;
}
