/* Each row takes the longest waiting example, then the set of others that fills it best. */
#include "data/batch/packer.h"

#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "data/batch/best_fit.h"

typedef struct {
    size_t example;
    size_t length;
    size_t targets;
    size_t target_length; /* in its row's second part; 0 with one stream */
    bool is_placed;
} Waiting;

/* A row is chosen among buckets, so its cost does not grow with the number of examples. */
typedef struct {
    Packing *packing;
    Layout earlier;   /* takes the examples that it holds; may be zeroed */
    bool is_last;     /* no other layout takes those that this one does not hold */
    Waiting *waiting; /* longest first; only those within a bucket still wait */
    Bucket *buckets;  /* none is empty */
    size_t bucket_count;
    Candidates workspace;
    size_t *chosen;       /* the buckets of the row's examples */
    size_t *targets_used; /* by each device in this micro-step */
} Packer;

size_t layout_slots(Layout layout) {
    return layout.rows * (layout.length + layout.target_length);
}

bool layout_holds(Layout layout, Example example) {
    size_t most_targets = layout.target_length > 0 ? layout.target_length : layout.targets;
    return layout.rows > 0 && example.length <= layout.length &&
           example.target_count <= most_targets;
}

static int longer_first(const void *left, const void *right) {
    const Waiting *a = left;
    const Waiting *b = right;
    if (a->length != b->length) {
        return a->length > b->length ? -1 : 1;
    }
    if (a->target_length != b->target_length) {
        return a->target_length > b->target_length ? -1 : 1;
    }
    return a->example < b->example ? -1 : a->example > b->example;
}

/* The longest waiting example with at most so many targets, as a bucket and a place within it. */
static bool find_longest(const Packer *packer, size_t target_room, size_t *bucket,
                         size_t *skipped) {
    for (*bucket = 0; *bucket < packer->bucket_count; ++*bucket) {
        Bucket alike = packer->buckets[*bucket];
        for (*skipped = 0; *skipped < alike.count; ++*skipped) {
            if (packer->waiting[alike.first + *skipped].targets <= target_room) {
                return true;
            }
        }
    }
    return false;
}

/* Fills `chosen` with that example's bucket and those of the ones that join it. Returns the count.
 */
static size_t choose_row(Packer *packer, size_t first, size_t skipped) {
    Layout layout = packer->packing->layout;
    Bucket *longest = &packer->buckets[first];
    Candidates others = packer->workspace;
    others.buckets = longest;
    others.count = packer->bucket_count - first;
    size_t room = layout.length - longest->length;
    size_t *joining = packer->chosen + 1;
    longest->count -= skipped + 1;
    size_t count =
        !layout.packed ? 0
        : layout.target_length > 0
            ? best_fit_choose_pairs(others, room, layout.target_length - longest->targets, joining)
            : best_fit_choose(others, room, joining);
    longest->count += skipped + 1;
    packer->chosen[0] = first;
    for (size_t i = 0; i < count; i++) {
        joining[i] += first;
    }
    return count + 1;
}

/* Drops the placed examples among a bucket's first `count`, and keeps the order of the others. */
static void drop_placed(Packer *packer, Bucket *bucket, size_t count) {
    size_t end = bucket->first + bucket->count;
    size_t kept = bucket->first + count;
    for (size_t i = kept; i-- > bucket->first;) {
        if (!packer->waiting[i].is_placed) {
            packer->waiting[--kept] = packer->waiting[i];
        }
    }
    bucket->first = kept;
    bucket->count = end - kept;
}

static void drop_empty_buckets(Packer *packer) {
    size_t kept = 0;
    for (size_t i = 0; i < packer->bucket_count; i++) {
        if (packer->buckets[i].count > 0) {
            packer->buckets[kept++] = packer->buckets[i];
        }
    }
    packer->bucket_count = kept;
}

static void fill_row(Packer *packer, size_t row, size_t device) {
    Packing *packing = packer->packing;
    Layout layout = packing->layout;
    size_t target =
        layout.target_length > 0 ? row * layout.target_length : packer->targets_used[device];
    size_t first = 0;
    size_t place = 0; /* within the bucket */
    if (!find_longest(packer, layout.targets - target, &first, &place)) {
        return;
    }
    size_t count = choose_row(packer, first, place);
    size_t slot = row * layout.length;
    bool has_emptied = false;
    for (size_t i = 0; i < count; i++) {
        Bucket *bucket = &packer->buckets[packer->chosen[i]];
        Waiting *item = &packer->waiting[bucket->first + place++];
        item->is_placed = target + item->targets <= layout.targets;
        if (item->is_placed) {
            packing->placements[packing->count++] =
                (Placement){item->example, packing->micro_steps, device, slot, target};
            slot += item->length;
            target += item->targets;
        }
        if (i + 1 == count || packer->chosen[i + 1] != packer->chosen[i]) {
            drop_placed(packer, bucket, place);
            has_emptied |= bucket->count == 0;
            place = 0;
        }
    }
    if (has_emptied) {
        drop_empty_buckets(packer);
    }
    packer->targets_used[device] = target;
    packing->rows_used++;
    packing->most_targets = larger(packing->most_targets, target);
}

static void fill_buckets(Packer *packer, size_t count) {
    for (size_t i = 0; i < count; i++) {
        Waiting item = packer->waiting[i];
        if (i == 0 || item.length != packer->waiting[i - 1].length ||
            item.target_length != packer->waiting[i - 1].target_length) {
            packer->buckets[packer->bucket_count++] = (Bucket){item.length, item.targets, i, 0};
        }
        packer->buckets[packer->bucket_count - 1].count++;
    }
}

static bool sort_into_buckets(Packer *packer, Error *error) {
    const Examples *examples = packer->packing->examples;
    Layout layout = packer->packing->layout;
    size_t count = 0;
    for (size_t i = 0; i < examples_count(examples); i++) {
        Example example = examples_at(examples, i);
        if (layout_holds(packer->earlier, example)) {
            continue;
        }
        if (layout_holds(layout, example)) {
            size_t target_length = layout.target_length > 0 ? example.target_count : 0;
            packer->waiting[count++] =
                (Waiting){i, example.length, example.target_count, target_length, false};
        } else if (packer->is_last) {
            return FAIL_RUN(error, "an example of %zu tokens and %zu targets does not fit its row",
                            example.length, example.target_count);
        }
    }
    qsort(packer->waiting, count, sizeof(Waiting), longer_first);
    fill_buckets(packer, count);
    return true;
}

/* Rows go to the devices in turn, which spreads the targets evenly. */
static void fill_micro_step(Packer *packer) {
    Layout layout = packer->packing->layout;
    memset(packer->targets_used, 0, layout.devices * sizeof(size_t));
    for (size_t row = 0; row < layout.rows && packer->bucket_count > 0; row++) {
        for (size_t device = 0; device < layout.devices; device++) {
            fill_row(packer, row, device);
        }
    }
    packer->packing->micro_steps++;
}

static void packing_free(Packing *packing) {
    free(packing->placements);
    *packing = (Packing){0};
}

static bool pack(Packing *packing, const Examples *examples, Layout layout, Layout earlier,
                 bool is_last, Error *error) {
    packing_free(packing);
    *packing = (Packing){.examples = examples, .layout = layout};
    packing->placements = calloc(examples_count(examples) + 1, sizeof(Placement));
    Packer packer = {.packing = packing,
                     .earlier = earlier,
                     .is_last = is_last,
                     .waiting = calloc(examples_count(examples) + 1, sizeof(Waiting)),
                     .buckets = calloc(examples_count(examples) + 1, sizeof(Bucket)),
                     .workspace = {.bits = calloc(layout.length / 64 + 1, sizeof(uint64_t)),
                                   .indexes = calloc(layout.length + 1, sizeof(size_t))},
                     .chosen = calloc(layout.length + 1, sizeof(size_t)),
                     .targets_used = calloc(layout.devices, sizeof(size_t))};
    bool ok = packing->placements && packer.waiting && packer.buckets && packer.workspace.bits &&
                      packer.workspace.indexes && packer.chosen && packer.targets_used
                  ? sort_into_buckets(&packer, error)
                  : FAIL_MEMORY(error);
    while (ok && packer.bucket_count > 0) {
        fill_micro_step(&packer);
    }
    free(packer.waiting);
    free(packer.buckets);
    free(packer.workspace.bits);
    free(packer.workspace.indexes);
    free(packer.chosen);
    free(packer.targets_used);
    return ok;
}

bool packings_make(Packing packings[LAYOUT_KINDS], const Examples *examples, Layout usual,
                   Layout long_layout, Error *error) {
    bool has_long = long_layout.rows > 0;
    packing_free(&packings[LAYOUT_LONG]);
    return pack(&packings[LAYOUT_USUAL], examples, usual, (Layout){0}, !has_long, error) &&
           (!has_long || pack(&packings[LAYOUT_LONG], examples, long_layout, usual, true, error));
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

void packings_free(Packing packings[LAYOUT_KINDS]) {
    for (LayoutKind kind = 0; kind < LAYOUT_KINDS; kind++) {
        packing_free(&packings[kind]);
    }
}
