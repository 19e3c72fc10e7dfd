#include "metric/search.h"

#include <math.h>
#include <stdlib.h>

static int order_of(size_t a, size_t b) {
    return (a > b) - (a < b);
}

static int by_query_and_rank(const void *left, const void *right) {
    const Relevant *a = left;
    const Relevant *b = right;
    return a->query != b->query               ? order_of(a->query, b->query)
           : a->wrong_ahead != b->wrong_ahead ? order_of(a->wrong_ahead, b->wrong_ahead)
                                              : order_of(a->document, b->document);
}

static double gain_at(size_t rank, size_t k) {
    return rank <= k ? 1 / log2((double)rank + 1) : 0;
}

static void add_query(SearchScores *sums, const Relevant *found, size_t count, size_t k) {
    size_t right = 0;
    double hits = 0;
    double gain = 0;
    double best_gain = 0;
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || found[i].document != found[i - 1].document) {
            size_t rank = ++right + found[i].wrong_ahead;
            hits += rank <= k;
            gain += gain_at(rank, k);
            best_gain += gain_at(right, k);
        }
    }
    sums->recall += hits / (double)right;
    sums->mrr += found->wrong_ahead < k ? 1 / ((double)found->wrong_ahead + 1) : 0;
    sums->ndcg += gain / best_gain;
}

SearchScores search_score(Relevant *found, size_t count, size_t k) {
    qsort(found, count, sizeof *found, by_query_and_rank);
    SearchScores sums = {0};
    double queries = 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && found[end].query == found[first].query) {
            end++;
        }
        add_query(&sums, found + first, end - first, k);
        queries++;
    }
    return (SearchScores){sums.recall / queries, sums.mrr / queries, sums.ndcg / queries};
}
