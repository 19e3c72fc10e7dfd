/* The report's charts. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "base/strings.h"
#include "report/chart.h"
#include "report/event_values.h"
#include "report/page.h"

enum { MOST_SCORES = 24, SPANS_PER_REACH = 25 };

typedef enum { GROUP_SHARES, GROUP_TEXT, GROUP_ALONE } ScoreGroup;

/* It spans the updates so far, as the whole of a long run would squeeze its start into a stripe. */
static Chart new_chart(const Page *page, const char *title, bool from_zero) {
    return (Chart){.title = title, .steps = page_step(page), .from_zero = from_zero};
}

static int compare_values(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double running_median(const Curves *curves, Curve curve, size_t index, size_t reach) {
    double values[CURVES_CAPACITY];
    size_t count = 0;
    for (size_t i = index - reach; i <= index + reach && i < curves->count; i++) {
        values[count] = curves_mean(curves, curve, i, 0);
        count += isnan(values[count]) ? 0 : 1;
    }
    qsort(values, count, sizeof *values, compare_values);
    return count > 0 ? values[count / 2] : NAN;
}

static double smoothed(const Curves *curves, Curve curve, size_t index, size_t reach) {
    if (!(curves->spans[index].weights[curve] > 0)) {
        return NAN;
    }
    if (curve != CURVE_SPEED) {
        reach = smaller(reach, index); /* or the steep start would be flattened */
    }
    /* A mean would spread a spike of the norm into a plateau. */
    return curve == CURVE_NORM ? running_median(curves, curve, index, reach)
                               : curves_mean(curves, curve, index, reach);
}

static void add_curve(Line *line, const Curves *curves, Curve curve, size_t reach) {
    for (size_t i = 0; i < curves->count; i++) {
        const Span *span = &curves->spans[i];
        double mean = smoothed(curves, curve, i, reach);
        line_add_point(line, (span->first + span->last) / 2,
                       curve == CURVE_OCCUPANCY ? 100 * mean : mean);
    }
}

/* A smooth line over the faint values. */
static void add_smoothed(Chart *chart, const char *name, const Curves *curves, Curve curve) {
    size_t reach = curves->count / SPANS_PER_REACH;
    if (reach > 0) {
        add_curve(chart_add_line(chart, NULL, LINE_FAINT, 0), curves, curve, 0);
    }
    add_curve(chart_add_line(chart, name, LINE_PLAIN, 0), curves, curve, reach);
}

/* The rows of evaluations, thinned evenly if there are many; the best and the last stay. */
static json_t *collect_evaluations(const json_t *state) {
    const json_t *history = json_object_get(state, "history");
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(history); i++) {
        count += json_object_get(json_array_get(history, i), "eval_loss") != NULL;
    }
    size_t stride = divide_up(larger(count, 1), CURVES_CAPACITY / 2);
    json_t *rows = json_array();
    for (size_t i = 0; count > 0; i++) {
        json_t *row = json_array_get(history, i);
        if (json_object_get(row, "eval_loss") &&
            (--count % stride == 0 ||
             value_number(row, "step") == value_number(state, "best_step"))) {
            json_array_append(rows, row);
        }
    }
    return rows;
}

static void add_score(Line *line, const json_t *rows, const char *key) {
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        line_add_point(line, value_number(row, "step"), value_number(row, key));
    }
}

static void draw_loss(const Page *page, const json_t *rows, Bytes *out) {
    Chart chart = new_chart(page, "Loss", false);
    chart.may_be_logarithmic = true;
    chart.best_step = value_number(page->state, "best_step");
    add_smoothed(&chart, "training", page->curves, CURVE_LOSS);
    Line *line = chart_add_line(&chart, "validation", LINE_DOTTED, 1);
    add_score(line, rows, "eval_loss");
    const json_t *results = json_object_get(page->state, "results");
    if (json_array_size(rows) == 0 && json_object_get(results, "eval_loss")) {
        line_add_point(line, page_step(page), value_number(results, "eval_loss"));
    }
    chart_finish(&chart, out);
}

/* Scores share a chart if they share a scale. */
static ScoreGroup group_of(const json_t *rows, const char *key, const char *name) {
    if (string_equal(name, "bleu") || string_starts_with(name, "rouge")) {
        return GROUP_TEXT;
    }
    bool is_share = !strstr(name, "mse") && !string_ends_with(name, "loss");
    for (size_t i = 0; is_share && i < json_array_size(rows); i++) {
        is_share = !(fabs(value_number(json_array_get(rows, i), key)) > 1);
    }
    return is_share ? GROUP_SHARES : GROUP_ALONE;
}

static void finish_scores(const Page *page, Chart *chart, Bytes *out) {
    chart->title = chart->count == 1 ? chart->lines[0].name : "Scores";
    chart->best_step = value_number(page->state, "best_step");
    chart_finish(chart, out);
}

static void draw_scores(const Page *page, const json_t *rows, ScoreGroup group, Bytes *out) {
    json_t *newest = json_array_get(rows, json_array_size(rows) - 1);
    Chart chart = new_chart(page, NULL, false);
    chart.may_be_logarithmic = group == GROUP_ALONE;
    const char *key = NULL;
    json_t *value = NULL;
    int count = 0;
    json_object_foreach (newest, key, value) {
        const char *name = values_score_name(newest, key, "eval");
        if (!name || string_equal(name, "loss") || count++ >= MOST_SCORES ||
            group_of(rows, key, name) != group) {
            continue;
        }
        add_score(chart_add_line(&chart, name, LINE_DOTTED, (int)chart.count), rows, key);
        if (group == GROUP_ALONE || chart.count == CHART_MOST_LINES) {
            finish_scores(page, &chart, out);
        }
    }
    finish_scores(page, &chart, out);
}

static void draw_mechanics(const Page *page, Bytes *out) {
    Chart rate = new_chart(page, "Learning rate", true);
    add_curve(chart_add_line(&rate, NULL, LINE_PLAIN, 0), page->curves, CURVE_RATE, 0);
    chart_finish(&rate, out);

    Chart norm = new_chart(page, "Gradient norm", true);
    norm.may_be_logarithmic = true;
    add_smoothed(&norm, NULL, page->curves, CURVE_NORM);
    chart_finish(&norm, out);

    /* Updates are read late and sometimes two at once, so a single one's time means little. */
    Chart speed = new_chart(page, "Tokens a second", true);
    add_curve(chart_add_line(&speed, NULL, LINE_PLAIN, 0), page->curves, CURVE_SPEED,
              2 + page->curves->count / SPANS_PER_REACH);
    chart_finish(&speed, out);

    Chart occupancy = new_chart(page, "Occupancy", true);
    occupancy.unit = "%";
    add_smoothed(&occupancy, NULL, page->curves, CURVE_OCCUPANCY);
    chart_finish(&occupancy, out);
}

void page_curves(const Page *page, Bytes *out) {
    if (!value_is_true(page->state, "trains")) {
        return;
    }
    json_t *rows = collect_evaluations(page->state);
    bytes_printf(out, "<h2>Curves <small>by update</small></h2>%s<section class=\"pair\">",
                 page_step(page) > 0 ? "" : "<p>No update has finished yet.</p>");
    draw_loss(page, rows, out);
    for (ScoreGroup group = 0; group <= GROUP_ALONE; group++) {
        draw_scores(page, rows, group, out);
    }
    bytes_printf(out, "</section>\n<section class=\"four\">");
    draw_mechanics(page, out);
    bytes_printf(out, "</section>\n");
    json_decref(rows);
}
