/* Which of the rows that were read each split uses. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "task/classify/classify.h"

enum { DEFAULT_HELD_OUT_PERCENT = 10 };

typedef struct {
    double stratum;
    uint64_t lot;
    size_t index;
} Ticket;

static int by_stratum(const void *left, const void *right) {
    const Ticket *a = left;
    const Ticket *b = right;
    if (a->stratum != b->stratum) {
        return a->stratum < b->stratum ? -1 : 1;
    }
    return a->lot < b->lot ? -1 : a->lot > b->lot;
}

/* Equal for rows with the same likely classes; in a regression, the value. */
static double stratum_of(json_t *label) {
    uint64_t hash = json_is_string(label) ? random_named(0, json_string_value(label)) : 0;
    const char *name = NULL;
    json_t *probability = NULL;
    json_object_foreach (label, name, probability) {
        hash += json_real_value(probability) >= 0.5 ? random_named(0, name) : 0;
    }
    return json_is_real(label) ? json_real_value(label) : (double)(hash >> 11);
}

/* Orders the rows by label and takes them at even distances, which gives each class its share.
 * The choice does not depend on --seed, so that runs stay comparable. */
static bool hold_out(Classify *classify, double percent, Error *error) {
    const Options *options = classify->task.setup.options;
    size_t count = classify_count(classify, SPLIT_TRAIN);
    Ticket *tickets = calloc(count + 1, sizeof *tickets);
    bool *held = calloc(count + 1, sizeof *held);
    bool ok = (tickets && held) || FAIL_MEMORY(error);
    uint64_t key =
        random_named(options->data_seed >= 0 ? (uint64_t)options->data_seed : 0, "hold out");
    for (size_t i = 0; ok && i < count; i++) {
        tickets[i] = (Ticket){stratum_of(classify_row(classify, SPLIT_TRAIN, i)->label),
                              random_bits(key, i), i};
    }
    if (ok) {
        qsort(tickets, count, sizeof *tickets, by_stratum);
    }
    for (size_t i = 0, taken = 0; ok && i < count; i++) {
        bool opens_class = i == 0 || (classify->problem == PROBLEM_SINGLE &&
                                      tickets[i].stratum != tickets[i - 1].stratum);
        held[tickets[i].index] =
            !opens_class && (double)taken + 0.5 <= (double)(i + 1) * percent / 100;
        taken += held[tickets[i].index];
    }
    const TextRow **rows = BYTES_ITEMS(&classify->taken[SPLIT_TRAIN], const TextRow *);
    size_t kept = 0;
    for (size_t i = 0; ok && i < count; i++) {
        if (held[i]) {
            BYTES_PUSH(&classify->taken[SPLIT_EVAL], const TextRow *, rows[i]);
        } else {
            rows[kept++] = rows[i];
        }
    }
    bytes_truncate(&classify->taken[SPLIT_TRAIN], kept * sizeof *rows);
    free(tickets);
    free(held);
    if (ok && kept < count) {
        event_note(classify->task.setup.listener,
                   "Holding out %zu of %zu rows for validation, evenly over the labels "
                   "(--validation_split_percentage %g)",
                   count - kept, count, percent);
    }
    return ok;
}

static void shuffle(Bytes *taken, uint64_t seed) {
    const TextRow **rows = BYTES_ITEMS(taken, const TextRow *);
    for (size_t i = BYTES_COUNT(taken, const TextRow *); i > 1; i--) {
        size_t other = random_bits(random_named(seed, "shuffle"), i) % i;
        const TextRow *row = rows[other];
        rows[other] = rows[i - 1];
        rows[i - 1] = row;
    }
}

/* A row without a label can only be predicted. */
static bool take_usable(Classify *classify, Split split, Error *error) {
    const TextRow *rows = BYTES_ITEMS(&classify->files[split], TextRow);
    size_t count = BYTES_COUNT(&classify->files[split], TextRow);
    const TextRow *first_left_out = NULL;
    for (size_t i = 0; i < count; i++) {
        if (rows[i].label || split == SPLIT_PREDICT) {
            BYTES_PUSH(&classify->taken[split], const TextRow *, &rows[i]);
        } else if (!first_left_out) {
            first_left_out = &rows[i];
        }
    }
    if (first_left_out && classify_count(classify, split) == 0) {
        return FAIL_INPUT(error, "%s: no row has a label, so there is nothing to %s",
                          first_left_out->place.path,
                          split == SPLIT_TRAIN ? "learn from" : "score");
    }
    if (first_left_out) {
        event_warning(classify->task.setup.listener,
                      "%s:%zu: there is no label; such rows are left out (%zu in all)",
                      first_left_out->place.path, first_left_out->place.line,
                      count - classify_count(classify, split));
    }
    return true;
}

/* The start of a file that is sorted by label. */
static void warn_of_one_class(const Classify *classify, Split split) {
    size_t count = classify_count(classify, split);
    bool are_equal = split == SPLIT_TRAIN && count > 1;
    for (size_t i = 1; are_equal && i < count; i++) {
        are_equal = json_equal(classify_row(classify, split, i)->label,
                               classify_row(classify, split, 0)->label);
    }
    if (are_equal) {
        event_warning(classify->task.setup.listener,
                      "the %zu rows that --max_train_samples takes all have the same label; add "
                      "--shuffle_train_dataset",
                      count);
    }
}

bool classify_take_rows(Classify *classify, Error *error) {
    TaskSetup *setup = &classify->task.setup;
    const Options *options = setup->options;
    bool ok = true;
    for (Split split = 0; ok && split < SPLIT_COUNT; split++) {
        ok = take_usable(classify, split, error);
    }
    double percent = options->validation_split_percentage;
    if (ok && !options->validation_file && (setup->wanted[SPLIT_EVAL] || percent > 0)) {
        ok = hold_out(classify, isnan(percent) ? DEFAULT_HELD_OUT_PERCENT : percent, error) &&
             (!setup->wanted[SPLIT_EVAL] || classify_count(classify, SPLIT_EVAL) > 0 ||
              task_skip_evaluation(setup, error));
    }
    if (options->shuffle_train_dataset) {
        shuffle(&classify->taken[SPLIT_TRAIN], (uint64_t)options->shuffle_seed);
    }
    for (Split split = 0; ok && split < SPLIT_COUNT; split++) {
        size_t limit = split_info(options, split).limit;
        if (classify_count(classify, split) > limit) {
            bytes_truncate(&classify->taken[split], limit * sizeof(const TextRow *));
            warn_of_one_class(classify, split);
        }
        ok = !classify->taken[split].failed || FAIL_MEMORY(error);
    }
    return ok;
}
