/* Trying long examples first saves the short ones, which fit anywhere, for the last rows. */
#include "data/batch/best_fit.h"

#include <string.h>

/* Adds one example to every reachable total, and raises `best` to the largest within `room`.
 * Bit n says that some examples have n tokens together, and index n which bucket completed them. */
static void extend_totals(Candidates candidates, size_t item, size_t room, size_t *best) {
    size_t words = candidates.buckets[item].length / 64;
    size_t bits = candidates.buckets[item].length % 64;
    uint64_t *reachable = candidates.bits;
    for (size_t word = room / 64 + 1; word-- > words;) { /* downwards: each example counts once */
        uint64_t shifted = reachable[word - words] << bits;
        if (bits > 0 && word > words) {
            shifted |= reachable[word - words - 1] >> (64 - bits);
        }
        for (uint64_t fresh = shifted & ~reachable[word]; fresh; fresh &= fresh - 1) {
            size_t total = word * 64 + (size_t)__builtin_ctzll(fresh);
            if (total <= room) {
                candidates.indexes[total] = item;
                *best = total > *best ? total : *best;
            }
        }
        reachable[word] |= shifted;
    }
}

/* A subset-sum search, which stops at the first exact fit. */
size_t best_fit_choose(Candidates candidates, size_t room, size_t *chosen) {
    memset(candidates.bits, 0, (room / 64 + 1) * sizeof(uint64_t));
    candidates.bits[0] = 1;
    size_t best = 0;
    for (size_t item = 0; item < candidates.count && best < room; item++) {
        Bucket bucket = candidates.buckets[item];
        for (size_t copies = 1;
             copies <= bucket.count && copies * bucket.length <= room && best < room; copies++) {
            extend_totals(candidates, item, room, &best);
        }
    }
    size_t count = 0;
    for (size_t total = best; total > 0; count++) {
        total -= candidates.buckets[candidates.indexes[total]].length;
    }
    for (size_t place = count; place-- > 0;) { /* a total leads to its last example first */
        chosen[place] = candidates.indexes[best];
        best -= candidates.buckets[chosen[place]].length;
    }
    return count;
}

/* The first from `from` on that fits both rooms, or the count. */
static size_t next_fitting(Candidates candidates, size_t from, size_t source_room,
                           size_t target_room) {
    for (size_t end = candidates.count; from < end;) {
        size_t middle = from + (end - from) / 2;
        if (candidates.buckets[middle].length > source_room) {
            from = middle + 1;
        } else {
            end = middle;
        }
    }
    while (from < candidates.count && candidates.buckets[from].targets > target_room) {
        from++;
    }
    return from;
}

/* With two rooms the totals are too many to list. So this takes the longest that fit, and then
 * tries other endings of the row, depth first, for a bounded time. */
size_t best_fit_choose_pairs(Candidates candidates, size_t source_room, size_t target_room,
                             size_t *chosen) {
    enum { ENDINGS = 200 };
    size_t *taken = candidates.indexes;
    size_t count = 0;
    size_t best_count = 0;
    size_t least_left = source_room + target_room;
    size_t from = 0;
    for (size_t endings = 0; endings < ENDINGS && least_left > 0; endings++) {
        for (size_t item = next_fitting(candidates, from, source_room, target_room);
             item < candidates.count;
             item = next_fitting(candidates, item + 1, source_room, target_room)) {
            for (Bucket left = candidates.buckets[item];
                 left.count > 0 && left.length <= source_room && left.targets <= target_room;
                 left.count--) {
                taken[count++] = item;
                source_room -= left.length;
                target_room -= left.targets;
            }
        }
        if (source_room + target_room < least_left) {
            least_left = source_room + target_room;
            best_count = count;
            memcpy(chosen, taken, count * sizeof *chosen);
        }
        if (count == 0) {
            break;
        }
        size_t last = taken[--count];
        source_room += candidates.buckets[last].length;
        target_room += candidates.buckets[last].targets;
        from = last + 1;
    }
    return best_count;
}
