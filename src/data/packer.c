/* Each row takes the longest waiting example, then the set of others that fills it best: a
 * subset-sum search over a bit set, which stops at the first exact fit. Trying long examples
 * first saves the short ones, which fit anywhere, for the last rows. */
#include "data/packer.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    size_t example;
    size_t length;
    size_t targets;
    bool chosen;
} Waiting;

typedef struct {
    Packing *packing;
    Waiting *waiting; /* longest first */
    size_t waiting_count;
    uint64_t *reachable;  /* bit n: some examples have n tokens together */
    size_t *last_added;   /* for each such n, the example that completed it */
    size_t *targets_used; /* by each device in this micro-step */
} Packer;

static int longer_first(const void *left, const void *right) {
    const Waiting *a = left;
    const Waiting *b = right;
    if (a->length != b->length) {
        return a->length > b->length ? -1 : 1;
    }
    return a->example < b->example ? -1 : a->example > b->example;
}

/* Adds one example to every reachable total, and raises `best` to the largest within `room`. */
static void extend_totals(Packer *packer, size_t item, size_t room, size_t *best) {
    size_t words = packer->waiting[item].length / 64;
    size_t bits = packer->waiting[item].length % 64;
    uint64_t *reachable = packer->reachable;
    for (size_t word = room / 64 + 1; word-- > words;) { /* downwards: each example counts once */
        uint64_t shifted = reachable[word - words] << bits;
        if (bits > 0 && word > words) {
            shifted |= reachable[word - words - 1] >> (64 - bits);
        }
        for (uint64_t fresh = shifted & ~reachable[word]; fresh; fresh &= fresh - 1) {
            size_t total = word * 64 + (size_t)__builtin_ctzll(fresh);
            if (total <= room) {
                packer->last_added[total] = item;
                *best = total > *best ? total : *best;
            }
        }
        reachable[word] |= shifted;
    }
}

static void choose_companions(Packer *packer, size_t first, size_t room) {
    memset(packer->reachable, 0, (room / 64 + 1) * sizeof(uint64_t));
    packer->reachable[0] = 1;
    size_t best = 0;
    for (size_t item = first; item < packer->waiting_count && best < room; item++) {
        if (packer->waiting[item].length <= room) {
            extend_totals(packer, item, room, &best);
        }
    }
    while (best > 0) {
        Waiting *companion = &packer->waiting[packer->last_added[best]];
        companion->chosen = true;
        best -= companion->length;
    }
}

static void fill_row(Packer *packer, size_t row, size_t device) {
    Packing *packing = packer->packing;
    Layout layout = packing->layout;
    size_t *targets = &packer->targets_used[device];
    size_t first = 0;
    while (
        first<packer->waiting_count && * targets + packer->waiting[first].targets> layout.targets) {
        first++;
    }
    if (first == packer->waiting_count) {
        return;
    }
    packer->waiting[first].chosen = true;
    if (layout.packed) {
        choose_companions(packer, first + 1, layout.length - packer->waiting[first].length);
    }
    size_t slot = row * layout.length;
    size_t kept = first;
    for (size_t i = first; i < packer->waiting_count; i++) {
        Waiting item = packer->waiting[i];
        if (item.chosen && *targets + item.targets <= layout.targets) {
            packing->placements[packing->count++] =
                (Placement){item.example, packing->micro_steps, device, slot, *targets};
            slot += item.length;
            *targets += item.targets;
        } else {
            item.chosen = false;
            packer->waiting[kept++] = item;
        }
    }
    packer->waiting_count = kept;
    packing->rows_used++;
    packing->most_targets = *targets > packing->most_targets ? *targets : packing->most_targets;
}

static bool line_up(Packer *packer, Error *error) {
    const Examples *examples = packer->packing->examples;
    Layout layout = packer->packing->layout;
    for (size_t i = 0; i < examples_count(examples); i++) {
        Example example = examples_at(examples, i);
        if (example.length > layout.length || example.target_count > layout.targets) {
            return FAIL_RUN(error, "an example of %zu tokens and %zu targets does not fit its row",
                            example.length, example.target_count);
        }
        packer->waiting[i] = (Waiting){i, example.length, example.target_count, false};
    }
    packer->waiting_count = examples_count(examples);
    qsort(packer->waiting, examples_count(examples), sizeof(Waiting), longer_first);
    return true;
}

/* Rows go to the devices in turn, which spreads the targets evenly. */
static void fill_micro_step(Packer *packer) {
    Layout layout = packer->packing->layout;
    memset(packer->targets_used, 0, layout.devices * sizeof(size_t));
    for (size_t row = 0; row < layout.rows && packer->waiting_count > 0; row++) {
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
    Packer packer = {.packing = packing,
                     .waiting = calloc(examples_count(examples) + 1, sizeof(Waiting)),
                     .reachable = calloc(layout.length / 64 + 1, sizeof(uint64_t)),
                     .last_added = calloc(layout.length + 1, sizeof(size_t)),
                     .targets_used = calloc(layout.devices, sizeof(size_t))};
    bool ok = packing->placements && packer.waiting && packer.reachable && packer.last_added &&
                      packer.targets_used
                  ? line_up(&packer, error)
                  : FAIL_MEMORY(error);
    while (ok && packer.waiting_count > 0) {
        fill_micro_step(&packer);
    }
    free(packer.waiting);
    free(packer.reachable);
    free(packer.last_added);
    free(packer.targets_used);
    return ok;
}

void packing_free(Packing *packing) {
    free(packing->placements);
    packing->placements = NULL;
}
