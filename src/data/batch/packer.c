/* Each row takes the longest waiting example, then the set of others that fills it best. */
#include "data/batch/packer.h"

#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "data/batch/best_fit.h"

typedef struct {
    Packing *packing;
    Candidates all;
    size_t *targets_used; /* by each device in this micro-step */
} Packer;

size_t layout_slots(Layout layout) {
    return layout.rows * (layout.length + layout.target_length);
}

static int longer_first(const void *left, const void *right) {
    const Waiting *a = left;
    const Waiting *b = right;
    if (a->length != b->length) {
        return a->length > b->length ? -1 : 1;
    }
    return a->example < b->example ? -1 : a->example > b->example;
}

static int longer_pair_first(const void *left, const void *right) {
    const Waiting *a = left;
    const Waiting *b = right;
    if (a->length == b->length && a->targets != b->targets) {
        return a->targets > b->targets ? -1 : 1;
    }
    return longer_first(left, right);
}

static void choose_row(const Packer *packer, size_t first) {
    Layout layout = packer->packing->layout;
    Waiting *longest = &packer->all.waiting[first];
    longest->chosen = true;
    Candidates others = packer->all;
    others.waiting += first + 1;
    others.count -= first + 1;
    if (layout.packed && layout.target_length > 0) {
        best_fit_choose_pairs(others, layout.length - longest->length,
                              layout.target_length - longest->targets);
    } else if (layout.packed) {
        best_fit_choose(others, layout.length - longest->length);
    }
}

static void fill_row(Packer *packer, size_t row, size_t device) {
    Packing *packing = packer->packing;
    Layout layout = packing->layout;
    Waiting *waiting = packer->all.waiting;
    size_t target =
        layout.target_length > 0 ? row * layout.target_length : packer->targets_used[device];
    size_t first = 0;
    while (first < packer->all.count && target + waiting[first].targets > layout.targets) {
        first++;
    }
    if (first == packer->all.count) {
        return;
    }
    choose_row(packer, first);
    size_t slot = row * layout.length;
    size_t kept = first;
    for (size_t i = first; i < packer->all.count; i++) {
        Waiting item = waiting[i];
        if (item.chosen && target + item.targets <= layout.targets) {
            packing->placements[packing->count++] =
                (Placement){item.example, packing->micro_steps, device, slot, target};
            slot += item.length;
            target += item.targets;
        } else {
            item.chosen = false;
            waiting[kept++] = item;
        }
    }
    packer->all.count = kept;
    packer->targets_used[device] = target;
    packing->rows_used++;
    packing->most_targets = larger(packing->most_targets, target);
}

static bool line_up(Packer *packer, Error *error) {
    const Examples *examples = packer->packing->examples;
    Layout layout = packer->packing->layout;
    size_t target_limit = layout.target_length > 0 ? layout.target_length : layout.targets;
    for (size_t i = 0; i < examples_count(examples); i++) {
        Example example = examples_at(examples, i);
        if (example.length > layout.length || example.target_count > target_limit) {
            return FAIL_RUN(error, "an example of %zu tokens and %zu targets does not fit its row",
                            example.length, example.target_count);
        }
        packer->all.waiting[i] = (Waiting){i, example.length, example.target_count, false};
    }
    packer->all.count = examples_count(examples);
    qsort(packer->all.waiting, examples_count(examples), sizeof(Waiting),
          layout.target_length > 0 ? longer_pair_first : longer_first);
    return true;
}

/* Rows go to the devices in turn, which spreads the targets evenly. */
static void fill_micro_step(Packer *packer) {
    Layout layout = packer->packing->layout;
    memset(packer->targets_used, 0, layout.devices * sizeof(size_t));
    for (size_t row = 0; row < layout.rows && packer->all.count > 0; row++) {
        for (size_t device = 0; device < layout.devices; device++) {
            fill_row(packer, row, device);
        }
    }
    packer->packing->micro_steps++;
}

bool packing_make(Packing *packing, const Examples *examples, Layout layout, Error *error) {
    packing_free(packing);
    *packing = (Packing){.examples = examples, .layout = layout};
    packing->placements = calloc(examples_count(examples) + 1, sizeof(Placement));
    Candidates all = {.waiting = calloc(examples_count(examples) + 1, sizeof(Waiting)),
                      .bits = calloc(layout.length / 64 + 1, sizeof(uint64_t)),
                      .indexes = calloc(2 * (layout.length + 1), sizeof(size_t))};
    Packer packer = {packing, all, calloc(layout.devices, sizeof(size_t))};
    bool ok = packing->placements && all.waiting && all.bits && all.indexes && packer.targets_used
                  ? line_up(&packer, error)
                  : FAIL_MEMORY(error);
    while (ok && packer.all.count > 0) {
        fill_micro_step(&packer);
    }
    free(all.waiting);
    free(all.bits);
    free(all.indexes);
    free(packer.targets_used);
    return ok;
}

static size_t placed_before(const Packing *packing, size_t micro_step) {
    size_t count = 0;
    for (size_t end = packing->count; count < end;) {
        size_t middle = count + (end - count) / 2;
        if (packing->placements[middle].micro_step < micro_step) {
            count = middle + 1;
        } else {
            end = middle;
        }
    }
    return count;
}

Placements packing_micro_step(const Packing *packing, size_t micro_step) {
    size_t first = placed_before(packing, micro_step);
    return (Placements){packing->placements + first,
                        placed_before(packing, micro_step + 1) - first};
}

void packing_free(Packing *packing) {
    free(packing->placements);
    packing->placements = NULL;
}
