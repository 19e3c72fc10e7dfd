/* Compares the rows of a split with each other. Its loss is that of one update with all of them, so
 * it depends on no batch size. */
#include <math.h>
#include <stdlib.h>

#include "base/sizes.h"
#include "base/threads.h"
#include "task/embed/embed.h"

enum { QUERIES_AT_ONCE = 16 };

size_t embed_width(const Task *task) {
    return task->output_width - EXTRA_COUNT;
}

static double dot(const Task *task, const float *outputs, size_t a, size_t b) {
    double sum = 0;
    for (size_t i = 0; i < embed_width(task); i++) {
        sum += (double)outputs[a * task->output_width + i] * outputs[b * task->output_width + i];
    }
    return sum;
}

static double inverse_length(const Task *task, const float *outputs, size_t example) {
    return 1 / sqrt(fmax(dot(task, outputs, example, example), 1e-20));
}

double embed_cosine(const Task *task, const float *outputs, size_t a, size_t b) {
    return dot(task, outputs, a, b) * inverse_length(task, outputs, a) *
           inverse_length(task, outputs, b);
}

/* A row that counts for the loss. */
typedef struct {
    size_t example;     /* its first */
    int32_t text, pair; /* their labels */
    double score;
    double power; /* e to its scaled cosine */
    double part;  /* the sum of CoSENT's terms that it has a part in */
} Pair;

static Bytes list_pairs(const Task *task, Split split) {
    Bytes pairs = {0};
    for (size_t i = 0; i < rows_count(&task->rows[split]); i++) {
        const Row *row = rows_at(&task->rows[split], i);
        const Target *targets = embed_target(task, split, row->first_example);
        if (targets->weight > 0) {
            Pair pair = {row->first_example, targets[0].label, targets[1].label,
                         .score = json_real_value(row->cells[EMBED_SCORE])};
            BYTES_PUSH(&pairs, Pair, pair);
        }
    }
    return pairs;
}

static int by_score(const void *left, const void *right) {
    const Pair *a = left;
    const Pair *b = right;
    return (a->score > b->score) - (a->score < b->score);
}

/* Each row gets as much of the loss as it has of the terms. */
static void find_cosent(const Task *task, Pair *pairs, size_t count, const float *outputs,
                        float *losses) {
    qsort(pairs, count, sizeof *pairs, by_score);
    double total = 0;
    double lower = 0;
    for (size_t i = 0, taken = 0; i < count; i++) {
        double cosine = embed_cosine(task, outputs, pairs[i].example, pairs[i].example + 1);
        pairs[i].power = exp(task->setup.options->similarity_scale * cosine);
        for (; pairs[taken].score < pairs[i].score; taken++) {
            lower += pairs[taken].power;
        }
        pairs[i].part = lower / pairs[i].power;
        total += pairs[i].part;
    }
    double higher = 0;
    for (size_t i = count, taken = count; i-- > 0;) {
        for (; pairs[taken - 1].score > pairs[i].score; taken--) {
            higher += 1 / pairs[taken - 1].power;
        }
        double share = total > 0 ? (pairs[i].part + pairs[i].power * higher) / (2 * total) : 0;
        losses[pairs[i].example] = (float)(log1p(total) * (double)count * share);
    }
}

typedef struct {
    size_t example; /* the first with this text that is no row's first */
    float inverse_length;
} Document;

typedef struct {
    size_t example; /* a row's first */
    float cosine;   /* with its positive */
    size_t passed;  /* the wrong documents that rank between it and the query's positive before */
} Rank;

/* The search of all distinct queries among all distinct positives and negatives. */
typedef struct {
    const Task *task;
    const Pair *pairs; /* by their texts' labels */
    size_t count;
    size_t *starts; /* each query's first pair, and then `count` */
    size_t queries;
    Document *documents; /* by label; `example` is 0 where there is none */
    size_t labels;
    Rank *ranks; /* as many as pairs, and a query's in the same places */
    float *outputs, *losses;
    float *columns; /* the queries' vectors, in blocks of [width, QUERIES_AT_ONCE] */
} Search;

/* A query on its way through the documents. */
typedef struct {
    const Pair *next_right, *end; /* its pairs whose positives are not yet passed */
    Rank *ranks;                  /* by falling cosine */
    size_t count;
    int32_t text;
    float best_wrong;
    size_t best_example;
    double sum; /* of e to the wrong documents' scaled cosines */
} Standing;

static void find_cosines(const Search *search, const float *columns, Document document,
                         float cosines[QUERIES_AT_ONCE]) {
    const float *vector = search->outputs + document.example * search->task->output_width;
    size_t width = embed_width(search->task);
    float sums[QUERIES_AT_ONCE] = {0};
    for (size_t i = 0; i < width; i++) {
#pragma GCC unroll 16
        for (size_t query = 0; query < QUERIES_AT_ONCE; query++) {
            sums[query] += columns[i * QUERIES_AT_ONCE + query] * vector[i];
        }
    }
    for (size_t query = 0; query < QUERIES_AT_ONCE; query++) {
        cosines[query] = sums[query] * document.inverse_length;
    }
}

static int by_falling_cosine(const void *left, const void *right) {
    const Rank *a = left;
    const Rank *b = right;
    return (a->cosine < b->cosine) - (a->cosine > b->cosine);
}

static Standing start_standing(const Search *search, const float *columns, size_t query) {
    const Pair *pairs = search->pairs + search->starts[query];
    Rank *ranks = search->ranks + search->starts[query];
    size_t count = search->starts[query + 1] - search->starts[query];
    for (size_t i = 0; i < count; i++) {
        float cosines[QUERIES_AT_ONCE];
        find_cosines(search, columns, search->documents[pairs[i].pair], cosines);
        ranks[i] = (Rank){pairs[i].example, cosines[query % QUERIES_AT_ONCE], 0};
    }
    qsort(ranks, count, sizeof *ranks, by_falling_cosine);
    return (Standing){pairs, pairs + count, ranks, count, pairs->text, .best_wrong = -INFINITY};
}

/* Labels must come in rising order. */
static bool is_wrong(Standing *standing, int32_t label) {
    bool is_right = false;
    for (; standing->next_right < standing->end && standing->next_right->pair <= label;
         standing->next_right++) {
        is_right |= standing->next_right->pair == label;
    }
    return !is_right && label != standing->text;
}

/* A tie counts against the positive, or a model with one vector for all texts would be perfect. */
static void meet(const Search *search, Standing *standing, size_t example, float cosine) {
    standing->sum += exp(search->task->setup.options->similarity_scale * cosine);
    size_t low = 0;
    for (size_t high = standing->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (standing->ranks[middle].cosine > cosine) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    if (low < standing->count) {
        standing->ranks[low].passed++;
    }
    if (cosine > standing->best_wrong) {
        standing->best_wrong = cosine;
        standing->best_example = example;
    }
}

static void finish_standing(const Search *search, const Standing *standing) {
    const Task *task = search->task;
    size_t ahead = 0;
    for (size_t i = 0; i < standing->count; i++) {
        Rank rank = standing->ranks[i];
        float *extras = search->outputs + rank.example * task->output_width + embed_width(task);
        ahead += rank.passed;
        extras[EXTRA_WRONG_AHEAD] = (float)ahead;
        extras[EXTRA_BEST_WRONG] = (float)standing->best_example;
        search->losses[rank.example] =
            (float)log1p(standing->sum / exp(task->setup.options->similarity_scale * rank.cosine));
    }
}

static void search_for_some(void *context, size_t index) {
    const Search *search = context;
    size_t first = index * QUERIES_AT_ONCE;
    const float *columns = search->columns + first * embed_width(search->task);
    size_t count = smaller(search->queries - first, QUERIES_AT_ONCE);
    Standing standings[QUERIES_AT_ONCE];
    float cosines[QUERIES_AT_ONCE];
    for (size_t i = 0; i < count; i++) {
        standings[i] = start_standing(search, columns, first + i);
    }
    for (size_t label = 0; label < search->labels; label++) {
        Document document = search->documents[label];
        if (document.example > 0) {
            find_cosines(search, columns, document, cosines);
        }
        for (size_t i = 0; document.example > 0 && i < count; i++) {
            if (is_wrong(&standings[i], (int32_t)label)) {
                meet(search, &standings[i], document.example, cosines[i]);
            }
        }
    }
    for (size_t i = 0; i < count; i++) {
        finish_standing(search, &standings[i]);
    }
}

static int by_texts(const void *left, const void *right) {
    const Pair *a = left;
    const Pair *b = right;
    return a->text != b->text ? a->text - b->text : a->pair - b->pair;
}

static void list_documents(Search *search, Split split) {
    const Task *task = search->task;
    for (size_t i = 0; i < rows_count(&task->rows[split]); i++) {
        const Row *row = rows_at(&task->rows[split], i);
        for (size_t text = 1; text < embed_text_count(row); text++) {
            size_t example = row->first_example + text;
            Document *document = &search->documents[embed_target(task, split, example)->label];
            if (document->example == 0) {
                *document =
                    (Document){example, (float)inverse_length(task, search->outputs, example)};
            }
        }
    }
}

static void list_queries(Search *search) {
    for (size_t i = 0; i < search->count; i++) {
        if (i == 0 || search->pairs[i].text != search->pairs[i - 1].text) {
            search->starts[search->queries++] = i;
        }
    }
    search->starts[search->queries] = search->count;
}

static void lay_out_queries(Search *search) {
    const Task *task = search->task;
    size_t width = embed_width(task);
    for (size_t i = 0; i < search->queries; i++) {
        size_t example = search->pairs[search->starts[i]].example;
        double factor = inverse_length(task, search->outputs, example);
        float *column = search->columns + (i - i % QUERIES_AT_ONCE) * width + i % QUERIES_AT_ONCE;
        for (size_t j = 0; j < width; j++) {
            column[j * QUERIES_AT_ONCE] =
                (float)(factor * search->outputs[example * task->output_width + j]);
        }
    }
}

static bool find_ranks(Search search, Split split, Error *error) {
    search.labels = examples_count(&search.task->examples[split]);
    search.documents = calloc(search.labels, sizeof(Document));
    search.ranks = calloc(search.count, sizeof(Rank));
    search.starts = calloc(search.count + 1, sizeof(size_t));
    if (search.starts) {
        list_queries(&search);
        search.columns =
            calloc(search.queries + QUERIES_AT_ONCE, embed_width(search.task) * sizeof(float));
    }
    bool ok =
        (search.documents && search.ranks && search.starts && search.columns) || FAIL_MEMORY(error);
    if (ok) {
        list_documents(&search, split);
        lay_out_queries(&search);
        threads_for_each(divide_up(search.queries, QUERIES_AT_ONCE), search_for_some, &search);
    }
    free(search.documents);
    free(search.ranks);
    free(search.starts);
    free(search.columns);
    return ok;
}

bool embed_compare(const Task *task, Split split, float *outputs, float *losses, Error *error) {
    Bytes list = list_pairs(task, split);
    Pair *pairs = BYTES_ITEMS(&list, Pair);
    size_t count = BYTES_COUNT(&list, Pair);
    bool ok = !list.failed || FAIL_MEMORY(error);
    if (ok && count > 0 && ((const Embed *)task)->is_scored[split]) {
        find_cosent(task, pairs, count, outputs, losses);
    } else if (ok && count > 0) {
        qsort(pairs, count, sizeof *pairs, by_texts);
        ok = find_ranks((Search){task, pairs, count, .outputs = outputs, .losses = losses}, split,
                        error);
    }
    bytes_free(&list);
    return ok;
}
