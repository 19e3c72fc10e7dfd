#include "task/folds.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "task/cells.h"
#include "task/strata.h"

enum { MOST_RANGES = 10 }; /* that groups are balanced over, where the labels are not classes */

bool folds_are_asked(const Options *options) {
    return options->num_folds > 0 || options->fold_column;
}

const char *folds_column(const TaskSetup *setup) {
    const Options *options = setup->options;
    return !setup->has_folds      ? NULL
           : options->fold_column ? options->fold_column
                                  : options->group_column;
}

static Row *row_at(const Task *task, size_t index) {
    return rows_at(&task->rows[SPLIT_TRAIN], index);
}

/* NAN for a name. */
static double whole_number(const json_t *cell) {
    double number = 0;
    return cell_number(cell, &number) && number == floor(number) ? number : NAN;
}

static int by_value(const void *left, const void *right) {
    const json_t *a = *(json_t *const *)left;
    const json_t *b = *(json_t *const *)right;
    double x = fmin(whole_number(a), INFINITY);
    double y = fmin(whole_number(b), INFINITY);
    return x != y     ? (x < y ? -1 : 1)
           : isinf(x) ? strcmp(json_string_value(a), json_string_value(b))
                      : 0;
}

/* Numbers from 0 or 1 are the folds' own, so that a gap shows. Other values count by their order.
 */
static bool read_folds(Task *task, Error *error) {
    const Options *options = task->setup.options;
    size_t count = rows_count(&task->rows[SPLIT_TRAIN]);
    json_t *values[MOST_FOLDS];
    size_t found = 0;
    bool are_numbers = true;
    for (size_t i = 0; i < count; i++) {
        Row *row = row_at(task, i);
        if (whole_number(row->group) < 0) {
            return FAIL_INPUT(
                error, "%s:%zu: the fold in \"%.200s\" is %.50s; give each row one from 0",
                row->file->path, row->line, options->fold_column, json_string_value(row->group));
        }
        if (!bsearch(&row->group, values, found, sizeof(json_t *), by_value)) {
            if (found == MOST_FOLDS) {
                return FAIL_INPUT(error,
                                  "%s:%zu: \"%.200s\" has more than the limit of %d folds; if "
                                  "these are groups, give it as --group_column",
                                  row->file->path, row->line, options->fold_column, MOST_FOLDS);
            }
            are_numbers &= whole_number(row->group) <= MOST_FOLDS;
            values[found++] = row->group;
            qsort(values, found, sizeof(json_t *), by_value);
        }
    }
    double first = found > 0 ? whole_number(values[0]) : NAN;
    are_numbers &= first <= 1;
    size_t needed = 0;
    for (size_t i = 0; i < count; i++) {
        Row *row = row_at(task, i);
        json_t **place = bsearch(&row->group, values, found, sizeof(json_t *), by_value);
        row->fold =
            are_numbers ? (size_t)(whole_number(row->group) - first) : (size_t)(place - values);
        needed = larger(needed, row->fold + 1);
    }
    task->fold_count =
        options->num_folds > 0 ? (size_t)options->num_folds : smaller(needed, MOST_FOLDS);
    return (needed >= 2 && needed <= task->fold_count) ||
           FAIL_INPUT(error, "%s: \"%.200s\" has %zu %s", options->train_file, options->fold_column,
                      needed,
                      needed < 2 ? "fold, but at least 2 are needed"
                                 : "folds, more than --num_folds");
}

/* The rows of a group are neighbours in the list of members. */
typedef struct {
    size_t group, size; /* the place of its first row by stratum, and its number of rows */
    size_t row, stratum;
} Member;

static int largest_group_first(const void *left, const void *right) {
    const Member *a = left;
    const Member *b = right;
    return a->size != b->size     ? (a->size > b->size ? -1 : 1)
           : a->group != b->group ? (a->group < b->group ? -1 : 1)
                                  : (a->row > b->row) - (a->row < b->row);
}

/* Numbers the strata from 0, and joins neighbours to ranges unless they are classes. */
static bool list_members(const Task *task, const RankedRow *ranked, Member *members, size_t count,
                         Error *error) {
    json_t *firsts = json_object();
    size_t least = strata_are_classes(task) ? 1 : count / MOST_RANGES;
    bool ok = true;
    for (size_t i = 0, stratum = 0, start = 0; ok && i < count; i++) {
        if (i > 0 && ranked[i].stratum != ranked[i - 1].stratum && i - start >= least) {
            stratum++;
            start = i;
        }
        const char *name = json_string_value(row_at(task, ranked[i].index)->group);
        const json_t *first = json_object_get(firsts, name);
        size_t group = first ? (size_t)json_integer_value(first) : i;
        members[i] = (Member){group, 0, ranked[i].index, stratum};
        members[group].size++;
        ok = first || json_object_set_new_nocheck(firsts, name, json_integer((json_int_t)i)) == 0;
    }
    json_decref(firsts);
    for (size_t i = 0; ok && i < count; i++) {
        members[i].size = members[members[i].group].size;
    }
    return ok || FAIL_MEMORY(error);
}

/* Each group joins the fold that has the smallest share so far of its strata and of all rows.
 * `counts` is [strata + 1, folds + 1], with the sums last. */
static void place_groups(Task *task, const Member *members, size_t count, size_t strata,
                         double *counts) {
    size_t folds = task->fold_count;
    double *sizes = counts + strata * (folds + 1);
    for (size_t i = 0; i < count; i++) {
        counts[members[i].stratum * (folds + 1) + folds]++;
    }
    for (const Member *group = members; group < members + count; group += group->size) {
        size_t best = 0;
        double shares[MOST_FOLDS] = {0};
        for (size_t fold = 0; fold < folds; fold++) {
            for (size_t i = 0; i < group->size; i++) {
                const double *own = counts + group[i].stratum * (folds + 1);
                shares[fold] += own[fold] / own[folds] + sizes[fold] / (double)count;
            }
            best = shares[fold] < shares[best] ? fold : best;
        }
        for (size_t i = 0; i < group->size; i++) {
            row_at(task, group[i].row)->fold = best;
            counts[group[i].stratum * (folds + 1) + best]++;
            sizes[best]++;
        }
    }
}

static bool deal_groups(Task *task, const RankedRow *ranked, size_t count, Error *error) {
    Member *members = calloc(count + 1, sizeof *members);
    bool ok = (members || FAIL_MEMORY(error)) && list_members(task, ranked, members, count, error);
    size_t strata = ok ? members[count - 1].stratum + 1 : 0;
    double *counts = calloc((strata + 1) * (task->fold_count + 1), sizeof *counts);
    ok = ok && (counts || FAIL_MEMORY(error));
    if (ok) {
        qsort(members, count, sizeof *members, largest_group_first);
        const Row *row = row_at(task, members[0].row);
        size_t room = divide_up(count, task->fold_count);
        ok = members[0].size <= room ||
             FAIL_INPUT(error,
                        "%s:%zu: the group \"%.200s\" has %zu of the %zu rows, more than the %zu "
                        "of a fold; lower --num_folds, or give your own folds as --fold_column",
                        row->file->path, row->line, json_string_value(row->group), members[0].size,
                        count, room);
    }
    if (ok) {
        place_groups(task, members, count, strata, counts);
    }
    free(members);
    free(counts);
    return ok;
}

static bool deal_folds(Task *task, Error *error) {
    size_t count = rows_count(&task->rows[SPLIT_TRAIN]);
    task->fold_count = (size_t)task->setup.options->num_folds;
    RankedRow *ranked = strata_rank(task, "folds", error);
    for (size_t i = 0; ranked && i < count; i++) {
        row_at(task, ranked[i].index)->fold = i % task->fold_count;
    }
    bool ok =
        ranked && (!task->setup.options->group_column || deal_groups(task, ranked, count, error));
    free(ranked);
    return ok;
}

static bool check_sizes(const Task *task, Error *error) {
    const Options *options = task->setup.options;
    size_t sizes[MOST_FOLDS] = {0};
    size_t labelled[MOST_FOLDS] = {0};
    for (size_t i = 0; i < rows_count(&task->rows[SPLIT_TRAIN]); i++) {
        sizes[row_at(task, i)->fold]++;
        labelled[row_at(task, i)->fold] += row_at(task, i)->cells[task_label_role(task)] != NULL;
    }
    for (size_t fold = 0; fold < task->fold_count; fold++) {
        if (labelled[fold] == 0) {
            return FAIL_INPUT(error, "%s: fold %zu of %zu has no rows%s; %s", options->train_file,
                              fold, task->fold_count, sizes[fold] > 0 ? " with a label" : "",
                              options->fold_column ? "number the folds without a gap"
                                                   : "lower --num_folds");
        }
    }
    return true;
}

bool folds_take(Task *task, Error *error) {
    Rows *rows = &task->rows[SPLIT_TRAIN];
    bool ok = (task->setup.options->fold_column ? read_folds : deal_folds)(task, error) &&
              check_sizes(task, error);
    size_t kept = 0;
    for (size_t i = 0; ok && i < rows_count(rows); i++) {
        Row row = *rows_at(rows, i);
        *rows_at(rows, i) = (Row){0};
        if (task->setup.fold == ALL_FOLDS || row.fold == task->setup.fold) {
            ok = rows_add(&task->rows[SPLIT_EVAL], &row, error);
        } else {
            *rows_at(rows, kept++) = row;
        }
    }
    rows_truncate(rows, kept);
    return ok;
}
