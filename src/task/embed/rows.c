/* Which rows count, and which loss they call for. */
#include <string.h>
#include <strings.h>

#include "base/strings.h"
#include "data/read/column_names.h"
#include "task/cells.h"
#include "task/embed/embed.h"

/* The files of a split must be alike. */
static bool check_rows(const Rows *rows, Error *error) {
    const Row *first = rows_at(rows, 0);
    for (size_t i = 0; i < rows_count(rows); i++) {
        const Row *row = rows_at(rows, i);
        if (row->tokens) {
            return FAIL_INPUT(error, "%s:%zu: embeddings need the texts, and not their " INPUT_IDS,
                              row->file->path, row->line);
        }
        for (size_t role = EMBED_PAIR; role <= EMBED_SCORE; role++) {
            if (role != EMBED_NEGATIVES && !row->cells[role] != !first->cells[role]) {
                return FAIL_INPUT(
                    error, "%s:%zu: this file has %s %s, unlike %s; use one at a time",
                    row->file->path, row->line, row->cells[role] ? "a column of" : "no",
                    EMBED_ROLES[role].noun, first->file->path);
            }
        }
    }
    return true;
}

/* Whether the scores are 0, 1 and 2, and perhaps the -1 that NLI data gives unlabelled rows. */
static bool has_three_ids(const Rows *rows) {
    unsigned seen = 0;
    for (size_t i = 0; i < rows_count(rows); i++) {
        const json_t *cell = rows_at(rows, i)->cells[EMBED_SCORE];
        double score = json_is_real(cell) ? json_real_value(cell) : -1;
        seen |= score == 0 ? 1U : score == 1 ? 2U : score == 2 ? 4U : score == -1 ? 0U : 8U;
    }
    return seen == 7;
}

/* Numbers that stand for classes have no order of closeness: in NLI data, 0 is entailment. */
static bool check_classes(const Task *task, Split split, Error *error) {
    const Options *options = task->setup.options;
    const char *path = rows_at(&task->rows[split], 0)->file->path;
    const char *column = columns_name(task->columns, EMBED_ROLES[EMBED_SCORE].key, 0);
    if (!column) {
        return true;
    }
    json_t *all = options->class_names ? json_loads(options->class_names, 0, NULL) : NULL;
    const json_t *names = json_object_get(all, column);
    size_t count = json_array_size(names);
    const char *second = json_string_at(names, 1);
    bool is_reversed = second && strncasecmp(second, "no", 2) == 0; /* not_entailment */
    json_decref(all);
    if (count > 2 || is_reversed) {
        return FAIL_INPUT(error,
                          "%s: \"%.200s\" holds %zu classes, and no scores that are higher for "
                          "closer texts; keep the pairs that "
                          "belong together, and leave the column out",
                          path, column, count);
    }
    bool is_guess =
        !options->label_column_name && split != SPLIT_PREDICT &&
        (column_name_rank(LABEL_COLUMN_NAMES, column) || string_starts_with(column, "column_"));
    return !is_guess || !has_three_ids(&task->rows[split]) ||
           FAIL_INPUT(
               error,
               "%s: the 0, 1 and 2 in \"%.200s\" could be classes, as in NLI data, where 0 is "
               "entailment; then keep the pairs that belong together, and leave the column out. "
               "If they are higher for closer texts, add --label_column_name %.200s",
               path, column, column);
}

bool embed_read(Task *task, Split split, size_t limit, Error *error) {
    Embed *embed = (Embed *)task;
    const Rows *rows = &task->rows[split];
    if (!rows_read(task, split, split_info(task->setup.options, split).file, limit, error)) {
        return false;
    }
    if (rows_count(rows) == 0) {
        return true;
    }
    embed->is_scored[split] = rows_at(rows, 0)->cells[EMBED_SCORE] != NULL;
    if (!check_rows(rows, error) || !check_classes(task, split, error) ||
        !embed_choose_prompts(embed, split, error)) {
        return false;
    }
    for (size_t i = 0; i < rows_count(rows); i++) {
        json_t **score = &rows_at(rows, i)->cells[EMBED_SCORE];
        *score = json_is_null(*score) ? NULL : *score;
    }
    return true;
}

static bool have_one_score(const Rows *rows) {
    size_t i = 1;
    while (i < rows_count(rows) &&
           json_equal(rows_at(rows, i)->cells[EMBED_SCORE], rows_at(rows, 0)->cells[EMBED_SCORE])) {
        i++;
    }
    return i >= rows_count(rows);
}

static bool choose_loss(Embed *embed, Error *error) {
    const TaskSetup *setup = &embed->task.setup;
    const Rows *rows = &embed->task.rows[SPLIT_TRAIN];
    const char *file = setup->options->train_file;
    bool *is_scored = &embed->is_scored[SPLIT_TRAIN];
    if (*is_scored && string_equal(setup->options->loss, "in_batch")) {
        *is_scored = false;
        event_warning(
            setup->listener,
            "%s: --loss in_batch learns that every pair belongs together, whatever its score",
            file);
    }
    if (!*is_scored && string_equal(setup->options->loss, "cosent")) {
        return FAIL_INPUT(error,
                          "%s: --loss cosent needs a score for each pair; name the column with "
                          "--label_column_name, or leave out --loss",
                          file);
    }
    if (*is_scored && !task_drop_unlabelled(&embed->task, SPLIT_TRAIN, EMBED_SCORE, error)) {
        return false;
    }
    if (*is_scored && have_one_score(rows)) {
        return FAIL_INPUT(error,
                          "%s: all pairs have the same score, from which CoSENT learns nothing; if "
                          "they all belong together, add --loss in_batch",
                          file);
    }
    event_note(setup->listener, "Loss: %s",
               *is_scored ? "CoSENT, over the scores of a whole update"
                          : "in-batch negatives, from the whole update");
    return true;
}

bool embed_is_whole_pair(const Row *row) {
    return !cell_is_empty(row->cells[EMBED_TEXT]) && !cell_is_empty(row->cells[EMBED_PAIR]);
}

/* Such as a title or a total, whose number would count as the highest score. */
static bool drop_half_pairs(Task *task, Split split, Error *error) {
    Rows *rows = &task->rows[split];
    for (size_t i = 0; i < rows_count(rows); i++) {
        Row *row = rows_at(rows, i);
        if (!embed_is_whole_pair(row)) {
            json_decref(row->cells[EMBED_TEXT]);
            row->cells[EMBED_TEXT] = NULL;
        }
    }
    Tally dropped = rows_drop_without(rows, EMBED_TEXT);
    if (dropped.count > 0 && rows_count(rows) == 0) {
        return FAIL_INPUT(error, "%s: no row has both of its texts", dropped.first.path);
    }
    if (dropped.count > 0) {
        event_warning(task->setup.listener,
                      "%s:%zu: a text of the pair is empty; such rows are left out (%zu in all)",
                      dropped.first.path, dropped.first.line, dropped.count);
    }
    return true;
}

bool embed_settle(Task *task, Error *error) {
    Embed *embed = (Embed *)task;
    if (task->is_inspected) {
        return true;
    }
    if (!drop_half_pairs(task, SPLIT_TRAIN, error) || !drop_half_pairs(task, SPLIT_EVAL, error)) {
        return false;
    }
    if (rows_count(&task->rows[SPLIT_EVAL]) == 0) { /* any are held out later */
        embed->is_scored[SPLIT_EVAL] = embed->is_scored[SPLIT_TRAIN];
        memcpy(embed->prompt_of[SPLIT_EVAL], embed->prompt_of[SPLIT_TRAIN],
               sizeof *embed->prompt_of);
    }
    return (!task->setup.wanted[SPLIT_TRAIN] || choose_loss(embed, error)) &&
           (!embed->is_scored[SPLIT_EVAL] ||
            task_drop_unlabelled(task, SPLIT_EVAL, EMBED_SCORE, error));
}
