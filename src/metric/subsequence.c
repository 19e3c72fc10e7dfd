/* The usual table has a cell for the first i words of the reference and the first j of the output.
 * A column is kept as a bit for each i, clear where the length exceeds that for i - 1; one addition
 * then gives the next column. Only every stride-th column is stored, and the walk back computes
 * those between again, so two texts of 16,000 words take half a megabyte. */
#include "metric/subsequence.h"

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { LIMB_BITS = 64 };

static void next_column(Words reference, size_t word, const uint64_t *column, uint64_t *next) {
    bool carry = false;
    for (size_t start = 0; start < reference.count; start += LIMB_BITS) {
        uint64_t matches = 0;
        for (size_t i = start; i < reference.count && i < start + LIMB_BITS; i++) {
            matches |= (uint64_t)(reference.ids[i] == word) << (i - start);
        }
        uint64_t flat = *column++;
        uint64_t sum = flat + (flat & matches) + carry;
        carry = carry ? sum <= flat : sum < flat;
        *next++ = sum | (flat & ~matches);
    }
}

bool subsequence_mark(Words reference, Words output, bool *marks, Error *error) {
    if (!reference.count || !output.count) {
        return true;
    }
    size_t limbs = (reference.count + LIMB_BITS - 1) / LIMB_BITS;
    size_t column_size = limbs * sizeof(uint64_t);
    size_t stride = (size_t)sqrt((double)output.count) + 1;
    size_t stretches = (output.count + stride - 1) / stride;
    uint64_t *stored = calloc(stretches + stride + 1, column_size);
    if (!stored) {
        return FAIL_MEMORY(error);
    }
    uint64_t *between = stored + stretches * limbs; /* a stored column and `stride` more */

    memset(stored, 0xff, column_size);
    for (size_t j = 0; j < (stretches - 1) * stride; j++) {
        uint64_t *next = stored + (j / stride + 1) * limbs;
        next_column(reference, output.ids[j], j % stride ? next : next - limbs, next);
    }

    size_t i = reference.count;
    size_t j = output.count;
    while (i > 0 && j > 0) {
        size_t first = (j - 1) / stride * stride;
        Words remaining = {reference.ids, i};
        memcpy(between, stored + first / stride * limbs, column_size);
        for (size_t k = 0; first + k < j; k++) {
            next_column(remaining, output.ids[first + k], between + k * limbs,
                        between + (k + 1) * limbs);
        }
        while (i > 0 && j > first) {
            const uint64_t *column = between + (j - first) * limbs;
            if (reference.ids[i - 1] == output.ids[j - 1]) {
                marks[--i] = true;
                j--;
            } else if (column[(i - 1) / LIMB_BITS] >> (i - 1) % LIMB_BITS & 1) {
                i--;
            } else {
                j--;
            }
        }
    }
    free(stored);
    return true;
}
