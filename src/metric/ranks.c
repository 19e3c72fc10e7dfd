#include "metric/ranks.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    double value;
    size_t index;
} Entry;

static int compare_entries(const void *a, const void *b) {
    double left = ((const Entry *)a)->value;
    double right = ((const Entry *)b)->value;
    return (left > right) - (left < right);
}

static void assign_ranks(const Entry *sorted, size_t count, double *ranks) {
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && sorted[end].value == sorted[start].value) {
            end++;
        }
        for (size_t i = start; i < end; i++) {
            ranks[sorted[i].index] = (double)(start + 1 + end) / 2;
        }
    }
}

double *ranks_of(const double *values, size_t count, size_t stride, Error *error) {
    Entry *entries = calloc(count, sizeof *entries);
    double *ranks = entries ? calloc(count, sizeof *ranks) : NULL;
    if (!ranks) {
        free(entries);
        (void)FAIL_MEMORY(error);
        return NULL;
    }
    bool has_order = true;
    for (size_t i = 0; i < count; i++) {
        entries[i] = (Entry){values[i * stride], i};
        has_order &= !isnan(entries[i].value);
        ranks[i] = NAN;
    }
    if (has_order) {
        qsort(entries, count, sizeof *entries, compare_entries);
        assign_ranks(entries, count, ranks);
    }
    free(entries);
    return ranks;
}
