/* Scores of a search, as sentence-transformers' InformationRetrievalEvaluator gives them. */
#ifndef PACKTRAIN_METRIC_SEARCH_H
#define PACKTRAIN_METRIC_SEARCH_H

#include <stddef.h>

/* A document that is right for a query. */
typedef struct {
    size_t query, document;
    size_t wrong_ahead; /* the documents that rank before it and are not right for the query */
} Relevant;

/* Each is a mean over the queries. */
typedef struct {
    double recall, mrr, ndcg;
} SearchScores;

/* Among the first `k` results. Reorders `found`, in which a pair may repeat. */
SearchScores search_score(Relevant *found, size_t count, size_t k);

#endif
