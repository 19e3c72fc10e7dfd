#include "task/strata.h"

#include <math.h>
#include <stdlib.h>

#include "base/random.h"

static int by_stratum(const void *left, const void *right) {
    const RankedRow *a = left;
    const RankedRow *b = right;
    if (a->stratum != b->stratum) {
        return a->stratum < b->stratum ? -1 : 1;
    }
    return a->lot < b->lot ? -1 : a->lot > b->lot;
}

/* Equal for rows with the same likely classes; in a regression, the value or the sum of them. */
static double stratum_of(json_t *label) {
    uint64_t hash = json_is_string(label) ? random_named(0, json_string_value(label)) : 0;
    const char *name = NULL;
    json_t *probability = NULL;
    double sum = json_real_value(label);
    bool are_values = json_is_real(label);
    json_object_foreach (label, name, probability) {
        sum += json_real_value(probability);
        are_values |= json_real_value(probability) < 0 || json_real_value(probability) > 1;
        hash += json_real_value(probability) >= 0.5 ? random_named(0, name) : 0;
    }
    return !label ? INFINITY : are_values ? sum : (double)(hash >> 11);
}

static json_t *label_at(const Task *task, size_t index) {
    size_t role = task_label_role(task);
    return role < MOST_ROLES ? rows_at(&task->rows[SPLIT_TRAIN], index)->cells[role] : NULL;
}

RankedRow *strata_rank(const Task *task, const char *purpose, Error *error) {
    int64_t seed = task->setup.options->data_seed;
    size_t count = rows_count(&task->rows[SPLIT_TRAIN]);
    RankedRow *ranked = calloc(count, sizeof *ranked);
    if (!ranked) {
        (void)FAIL_MEMORY(error);
        return NULL;
    }
    uint64_t key = random_named(seed >= 0 ? (uint64_t)seed : 0, purpose);
    for (size_t i = 0; i < count; i++) {
        const char *group = task->setup.has_folds
                                ? NULL
                                : json_string_value(rows_at(&task->rows[SPLIT_TRAIN], i)->group);
        ranked[i] = (RankedRow){stratum_of(label_at(task, i)),
                                group ? random_named(key, group) : random_bits(key, i), i};
    }
    qsort(ranked, count, sizeof *ranked, by_stratum);
    return ranked;
}

bool strata_are_classes(const Task *task) {
    size_t first = 0;
    while (first + 1 < rows_count(&task->rows[SPLIT_TRAIN]) && !label_at(task, first)) {
        first++;
    }
    return json_is_string(label_at(task, first));
}
