#include "data/batch/groups.h"

#include <stdlib.h>

#include "base/sizes.h"

bool groups_end(Groups *groups, Error *error) {
    BYTES_PUSH(&groups->ends, size_t, examples_count(groups->examples));
    return !groups->ends.failed || FAIL_MEMORY(error);
}

static size_t start_of(const Groups *groups, size_t index) {
    return index > 0 ? BYTES_ITEMS(&groups->ends, size_t)[index - 1] : 0;
}

static size_t group_length(const void *source, size_t index) {
    const Groups *groups = source;
    size_t length = 0;
    for (size_t i = start_of(groups, index); i < start_of(groups, index + 1); i++) {
        length += examples_at(groups->examples, i).length;
    }
    return length;
}

static bool draw_group(const void *source, size_t index, uint64_t epoch_key, Examples *into,
                       Error *error) {
    const Groups *groups = source;
    Dataset singles = dataset_of(groups->examples);
    bool ok = true;
    for (size_t i = start_of(groups, index); ok && i < start_of(groups, index + 1); i++) {
        ok = singles.draw(singles.source, i, epoch_key, into, error);
    }
    return ok;
}

Dataset dataset_of_groups(const Groups *groups) {
    Dataset dataset = dataset_of(groups->examples);
    dataset.grouped_examples = dataset.count;
    dataset.count = BYTES_COUNT(&groups->ends, size_t);
    dataset.source = groups;
    dataset.length = group_length;
    dataset.draw = draw_group;
    for (size_t i = 0; i < dataset.count; i++) {
        dataset.largest_group =
            larger(dataset.largest_group, start_of(groups, i + 1) - start_of(groups, i));
    }
    return dataset;
}

typedef struct {
    uint64_t key;
    size_t place;
} Keyed;

static int by_key_and_place(const void *left, const void *right) {
    const Keyed *a = left;
    const Keyed *b = right;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key)
                            : (a->place > b->place) - (a->place < b->place);
}

bool groups_find_twins(uint64_t *keys, size_t count, Error *error) {
    Keyed *sorted = calloc(count + 1, sizeof *sorted);
    if (!sorted) {
        return FAIL_MEMORY(error);
    }
    for (size_t i = 0; i < count; i++) {
        sorted[i] = (Keyed){keys[i], i};
    }
    qsort(sorted, count, sizeof *sorted, by_key_and_place);
    for (size_t i = 0, first = 0; i < count; i++) {
        first = sorted[i].key == sorted[first].key ? first : i;
        keys[sorted[i].place] = sorted[first].place;
    }
    free(sorted);
    return true;
}

size_t groups_float_count(UpdateSize size) {
    return size.examples * FACT_COUNT + size.groups;
}

static void push_facts(const Examples *update, UpdateSize size, const uint64_t *twins,
                       Bytes *floats) {
    for (size_t i = 0; i < size.examples; i++) {
        float facts[FACT_COUNT] = {[FACT_TWIN] = -1};
        if (i < examples_count(update)) {
            Example example = examples_at(update, i);
            facts[FACT_WEIGHT] = example.targets[0].weight;
            facts[FACT_TWIN] = (float)twins[i];
            facts[FACT_VALUE] = example.values ? example.values[0] : 0;
        }
        bytes_append(floats, facts, sizeof facts);
    }
}

static void push_starts(const Examples *update, UpdateSize size, Bytes *floats) {
    size_t groups = 0;
    for (size_t i = 0; i < examples_count(update); i++) {
        if (examples_at(update, i).targets[0].weight > 0) {
            BYTES_PUSH(floats, float, (float)i);
            groups++;
        }
    }
    for (; groups < size.groups; groups++) {
        BYTES_PUSH(floats, float, (float)(size.examples - 1));
    }
}

bool groups_describe(const Examples *update, UpdateSize size, Bytes *floats, Error *error) {
    size_t count = examples_count(update);
    uint64_t *twins = calloc(count + 1, sizeof *twins);
    for (size_t i = 0; twins && i < count; i++) {
        twins[i] = (uint64_t)examples_at(update, i).targets[0].label;
    }
    bool ok = twins ? groups_find_twins(twins, count, error) : FAIL_MEMORY(error);
    if (ok) {
        bytes_truncate(floats, 0);
        push_facts(update, size, twins, floats);
        push_starts(update, size, floats);
    }
    free(twins);
    return ok && (!floats->failed || FAIL_MEMORY(error));
}
