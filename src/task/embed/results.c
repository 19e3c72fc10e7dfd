/* Scores, under the names that sentence-transformers' evaluators give them, and predictions. */
#include <stdlib.h>
#include <string.h>

#include "metric/classes.h"
#include "metric/search.h"
#include "task/embed/embed.h"
#include "task/findings.h"

enum { TOP = 10 };

static bool counts(const Task *task, Split split, const Row *row) {
    return embed_target(task, split, row->first_example)->weight > 0;
}

static double similarity(const Task *task, Outputs outputs, const Row *row, size_t text) {
    return embed_cosine(task, outputs.values, row->first_example, row->first_example + text);
}

static size_t extra(const Task *task, Outputs outputs, const Row *row, size_t which) {
    return (size_t)
        outputs.values[row->first_example * task->output_width + embed_width(task) + which];
}

static bool add_scores(json_t *scores, json_t *more, Error *error) {
    return json_object_update_new(scores, more) == 0 || FAIL_MEMORY(error);
}

static bool score_pairs(const Task *task, Split split, Outputs outputs, json_t *scores,
                        Error *error) {
    size_t rows = rows_count(&task->rows[split]);
    double *gold = calloc(2 * rows, sizeof *gold);
    if (!gold) {
        return FAIL_MEMORY(error);
    }
    double *cosines = gold + rows;
    size_t count = 0;
    for (size_t i = 0; i < rows; i++) {
        const Row *row = rows_at(&task->rows[split], i);
        if (counts(task, split, row)) {
            gold[count] = json_real_value(row->cells[EMBED_SCORE]);
            cosines[count++] = similarity(task, outputs, row, 1);
        }
    }
    ValueScores found;
    bool ok =
        count == 0 ||
        (values_score(gold, cosines, count, &found, error) &&
         add_scores(scores,
                    json_pack("{s:o, s:o}", "pearson_cosine", json_real_or_null(found.pearson),
                              "spearman_cosine", json_real_or_null(found.spearman)),
                    error));
    free(gold);
    return ok;
}

/* Of the rows with negatives, the share whose positive is closer than all of those; or NULL. */
static json_t *triplet_accuracy(const Task *task, Split split, Outputs outputs) {
    double triplets = 0;
    double right = 0;
    for (size_t i = 0; i < rows_count(&task->rows[split]); i++) {
        const Row *row = rows_at(&task->rows[split], i);
        bool is_right = embed_text_count(row) > 2;
        triplets += is_right;
        for (size_t text = 2; is_right && text < embed_text_count(row); text++) {
            is_right = similarity(task, outputs, row, 1) > similarity(task, outputs, row, text);
        }
        right += is_right;
    }
    return triplets > 0 ? json_real(right / triplets) : NULL;
}

static bool score_search(const Task *task, Split split, Outputs outputs, json_t *scores,
                         Error *error) {
    Bytes list = {0};
    for (size_t i = 0; i < rows_count(&task->rows[split]); i++) {
        const Row *row = rows_at(&task->rows[split], i);
        const Target *targets = embed_target(task, split, row->first_example);
        if (counts(task, split, row)) {
            Relevant pair = {(size_t)targets[0].label, (size_t)targets[1].label,
                             extra(task, outputs, row, EXTRA_WRONG_AHEAD)};
            BYTES_PUSH(&list, Relevant, pair);
        }
    }
    Relevant *found = BYTES_ITEMS(&list, Relevant);
    size_t count = BYTES_COUNT(&list, Relevant);
    bool ok = !list.failed || FAIL_MEMORY(error);
    if (ok && count > 0) {
        SearchScores top = search_score(found, count, TOP);
        ok = add_scores(scores,
                        json_pack("{s:f, s:f, s:f, s:f, s:f, s:o*}", "cosine_recall@1",
                                  search_score(found, count, 1).recall, "cosine_recall@5",
                                  search_score(found, count, 5).recall, "cosine_recall@10",
                                  top.recall, "cosine_mrr@10", top.mrr, "cosine_ndcg@10", top.ndcg,
                                  "cosine_accuracy", triplet_accuracy(task, split, outputs)),
                        error);
    }
    bytes_free(&list);
    return ok;
}

bool embed_score(const Task *task, Split split, Outputs outputs, json_t *scores, Error *error) {
    return (((const Embed *)task)->is_scored[split] ? score_pairs : score_search)(
        task, split, outputs, scores, error);
}

static const char *text_of_example(const Rows *rows, size_t example) {
    size_t index = rows_count(rows) - 1;
    while (rows_at(rows, index)->first_example > example) {
        index--;
    }
    const Row *row = rows_at(rows, index);
    return json_string_value(embed_text(row, example - row->first_example));
}

static Mistake describe(const Task *task, Split split, Outputs outputs, const Row *row) {
    Mistake mistake = {0};
    const char *pair = json_string_value(row->cells[EMBED_PAIR]);
    bytes_printf(&mistake.text, "%s", json_string_value(row->cells[EMBED_TEXT]));
    if (((const Embed *)task)->is_scored[split]) {
        bytes_printf(&mistake.text, "\n%s", pair);
        bytes_printf(&mistake.expected, "score %g", json_real_value(row->cells[EMBED_SCORE]));
        bytes_printf(&mistake.predicted, "cosine %.3f", similarity(task, outputs, row, 1));
        return mistake;
    }
    bool is_first = extra(task, outputs, row, EXTRA_WRONG_AHEAD) == 0;
    bytes_printf(&mistake.expected, "%s", pair);
    bytes_printf(&mistake.predicted, "%s",
                 is_first ? pair
                          : text_of_example(&task->rows[split],
                                            extra(task, outputs, row, EXTRA_BEST_WRONG)));
    return mistake;
}

/* A row's mistake may be another row's text, so this needs the whole split. */
bool embed_examine(const Task *task, Split split, Outputs outputs, json_t *findings, Error *error) {
    const Rows *rows = &task->rows[split];
    Ranking worst = {0};
    for (size_t i = 0; i < rows_count(rows); i++) {
        if (counts(task, split, rows_at(rows, i))) {
            ranking_offer(&worst, i, outputs.losses[rows_at(rows, i)->first_example]);
        }
    }
    bool ok = true;
    for (size_t i = 0; ok && i < worst.count; i++) {
        const Row *row = rows_at(rows, worst.at[i].index);
        Mistake mistake = describe(task, split, outputs, row);
        ok = findings_add_mistake(findings, row->line, &mistake, worst.at[i].loss, error);
    }
    return ok;
}

/* [rows, 2, width] with the vectors of each pair, and [rows] with the scores. */
bool embed_metric_arrays(const Task *task, Split split, Outputs outputs, MetricArrays *arrays,
                         Error *error) {
    const Rows *rows = &task->rows[split];
    int64_t count = (int64_t)rows_count(rows);
    size_t width = embed_width(task);
    float *vectors =
        host_array_pad(&arrays->predictions, DTYPE_F32, DIMS(count, 2, (int64_t)width), error);
    float *scores =
        vectors ? host_array_pad(&arrays->label_ids, DTYPE_F32, DIMS(count), error) : NULL;
    for (size_t i = 0; scores && i < rows_count(rows); i++) {
        const Row *row = rows_at(rows, i);
        for (size_t text = 0; text < 2 && text < embed_text_count(row); text++) {
            memcpy(vectors + (2 * i + text) * width,
                   outputs.values + (row->first_example + text) * task->output_width,
                   width * sizeof *vectors);
        }
        if (row->cells[EMBED_SCORE]) {
            scores[i] = (float)json_real_value(row->cells[EMBED_SCORE]);
        }
    }
    return scores != NULL;
}

static json_t *vector_of(const Task *task, RowOutputs outputs, size_t text) {
    json_t *vector = json_array();
    for (size_t i = 0; vector && i < embed_width(task); i++) {
        if (json_array_append_new(vector,
                                  json_real(outputs.values[text * task->output_width + i]))) {
            json_decref(vector);
            vector = NULL;
        }
    }
    return vector;
}

json_t *embed_predict(const Task *task, RowOutputs outputs, Error *error) {
    return json_checked(outputs.count == 1
                            ? json_pack("{s:o}", "embedding", vector_of(task, outputs, 0))
                            : json_pack("{s:f, s:o, s:o}", "similarity",
                                        embed_cosine(task, outputs.values, 0, 1), "embedding",
                                        vector_of(task, outputs, 0), "pair_embedding",
                                        vector_of(task, outputs, 1)),
                        error);
}
