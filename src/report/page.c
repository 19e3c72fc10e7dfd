#include "report/page.h"

#include <math.h>
#include <time.h>

#include "base/strings.h"
#include "report/event_values.h"
#include "report/markup.h"

enum { RELOAD_SECONDS = 15, MOST_TILES = 12 };

#define DOT " &middot; "

bool page_is_live(const Page *page) {
    const char *stage = value_text(page->state, "stage");
    return string_equal(stage, "started") || string_equal(stage, "running");
}

double page_step(const Page *page) {
    return fmax(value_number(page->state, "step"), page->curves->step);
}

void page_text(Bytes *out, const char *text) {
    bytes_printf(out, "<bdi>");
    markup_html(out, text);
    bytes_printf(out, "</bdi>");
}

static void write_head(const Page *page, const char *title, Bytes *out) {
    bytes_printf(out, "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">" PAGE_MARK
                      "\n<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                      "<meta http-equiv=\"Content-Security-Policy\" "
                      "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n");
    if (page_is_live(page)) {
        bytes_printf(out, "<meta http-equiv=\"refresh\" content=\"%d\">\n", RELOAD_SECONDS);
    }
    bytes_printf(out, "<title>");
    markup_html(out, title);
    bytes_printf(out, DOT "packtrain</title>\n<style>");
    page_style(out);
    bytes_printf(out, "</style></head>\n");
}

static void write_progress(const Page *page, Bytes *out) {
    const Curves *curves = page->curves;
    double step = page_step(page);
    double steps = value_number(page->state, "steps");
    double first = value_number(page->state, "first_step");
    double best = value_number(page->state, "best_step");
    bytes_printf(out, "<p>Update %s of %s", figure_count(step).text, figure_count(steps).text);
    if (curves->epoch > 0) {
        bytes_printf(out, DOT "epoch %g", round(100 * curves->epoch) / 100);
    }
    if (first > 0) {
        bytes_printf(out, DOT "resumed after update %s", figure_count(first).text);
    }
    if (best > 0) {
        bytes_printf(out, DOT "best at update %s", figure_count(best).text);
    }
    if (page_is_live(page) && curves->step > 0 && step < steps) {
        bytes_printf(out, DOT "about %s of training left",
                     figure_duration(curves->seconds / curves->step * (steps - step)).text);
    }
    bytes_printf(out, "</p>");
    if (steps > 0 && !string_equal(value_text(page->state, "stage"), "finished")) {
        bytes_printf(out, "<div class=\"bar\"><i style=\"width:%.1f%%\"></i></div>",
                     100 * step / steps);
    }
}

static void write_header(const Page *page, const char *title, Bytes *out) {
    const json_t *state = page->state;
    const char *stage = page_is_live(page) ? "running" : value_text(state, "stage");
    bytes_printf(out, "<header><h1>");
    page_text(out, title);
    bytes_printf(out, "</h1><span class=\"stage %s\">%s</span><p>%s", stage, stage,
                 value_text(state, "task_title"));
    if (value_text(state, "model")) {
        bytes_printf(out, DOT);
        page_text(out, value_text(state, "model"));
    }
    bytes_printf(out, DOT "%s &times; ", figure_count(value_number(state, "devices")).text);
    markup_html(out, value_text(state, "platform"));
    bytes_printf(out, ", ");
    markup_html(out, value_text(state, "compute"));
    bytes_printf(out, "</p>");
    if (value_is_true(state, "trains") && !json_object_get(state, "folds")) {
        write_progress(page, out);
    }
    if (value_text(state, "error")) {
        bytes_printf(out, "<p class=\"notice %s\">", stage);
        page_text(out, value_text(state, "error"));
        bytes_printf(out, "</p>");
    }
    bytes_printf(out, "</header>\n");
}

static void write_tile(const char *name, Figure figure, const char *remark, Bytes *out) {
    Bytes words = {0};
    for (const char *at = name; *at; at++) { /* so that a long name can wrap */
        bytes_append(&words, *at == '_' ? " " : at, 1);
    }
    bytes_printf(out, "<div class=\"card\"><span>");
    page_text(out, bytes_text(&words));
    bytes_free(&words);
    bytes_printf(out, "</span><b>%s</b><small>%s</small></div>", figure.text, remark);
}

static void write_scores(json_t *row, const char *split, const char *remark, Bytes *out) {
    const char *key = NULL;
    json_t *value = NULL;
    int count = 0;
    json_object_foreach (row, key, value) {
        const char *name = values_score_name(row, key, split);
        if (name && count++ < MOST_TILES) {
            write_tile(name, figure_of(value_number(row, key)), remark, out);
        }
    }
}

static json_t *newest_evaluation(const json_t *history) {
    size_t i = json_array_size(history);
    while (i > 0 && !json_object_get(json_array_get(history, i - 1), "eval_loss")) {
        i--;
    }
    return i > 0 ? json_array_get(history, i - 1) : NULL;
}

static void write_headlines(const Page *page, Bytes *out) {
    json_t *results = json_object_get(page->state, "results");
    bytes_printf(out, "<section class=\"tiles\">");
    if (json_object_get(results, "eval_samples")) {
        write_scores(results, "eval",
                     json_object_get(page->state, "folds") ? "out of fold" : "validation", out);
    } else {
        json_t *row = newest_evaluation(json_object_get(page->state, "history"));
        char remark[80];
        snprintf(remark, sizeof remark, "validation at %s",
                 figure_count(value_number(row, "step")).text);
        write_scores(row, "eval", remark, out);
    }
    const Curves *curves = page->curves;
    if (curves->count > 0) {
        double loss = curves_mean(curves, CURVE_LOSS, curves->count - 1, curves->count / 20);
        write_tile("loss", figure_of(loss), "training, recent", out);
    }
    bytes_printf(out, "</section>\n<section class=\"tiles\">");
    write_scores(results, "predict", "test", out);
    bytes_printf(out, "</section>\n");
}

/* Updates go on between states, and their time is the training's. */
static void write_times(const Page *page, Bytes *out) {
    static const char *const PARTS[] = {"training",  "evaluating", "compiling",
                                        "preparing", "saving",     "other"};
    enum { OTHER = COUNT_OF(PARTS) - 1 };
    const json_t *seconds = json_object_get(page->state, "seconds");
    double times[COUNT_OF(PARTS)];
    double known = 0;
    for (size_t i = 0; i < OTHER; i++) {
        times[i] = fmax(value_number(seconds, PARTS[i]), i == 0 ? page->curves->seconds : 0);
        known += times[i];
    }
    double total = fmax(value_number(seconds, "total") + page->age, known);
    times[OTHER] = total - known;
    bytes_printf(out,
                 "<div class=\"card\"><h3>Where the time went <small>%s</small></h3>"
                 "<div class=\"stack\">",
                 figure_duration(total).text);
    for (size_t i = 0; total > 0 && i <= OTHER; i++) {
        bytes_printf(out, "<i class=\"c%zu\" style=\"width:%.2f%%\"></i>", i,
                     100 * times[i] / total);
    }
    bytes_printf(out, "</div><table>");
    for (size_t i = 0; i <= OTHER; i++) {
        if (times[i] > 0) {
            bytes_printf(out,
                         "<tr><th><span class=\"key\"><i class=\"c%zu\"></i>%s</span></th>"
                         "<td>%s</td><td>%.0f%%</td></tr>",
                         i, PARTS[i], figure_duration(times[i]).text, 100 * times[i] / total);
        }
    }
    bytes_printf(out, "</table></div>\n");
}

static void write_count(const char *name, double count, const char *unit, Bytes *out) {
    if (count > 0 && isfinite(count)) {
        bytes_printf(out, "<tr><th>%s</th><td>%s%s</td></tr>", name, figure_count(count).text,
                     unit);
    }
}

static void write_sizes(const Page *page, Bytes *out) {
    const json_t *state = page->state;
    const json_t *samples = json_object_get(state, "samples");
    bytes_printf(out, "<div class=\"card\"><h3>Data and speed</h3><table>");
    write_count("Training examples", value_number(samples, "train"), "", out);
    write_count("Validation examples", value_number(samples, "eval"), "", out);
    write_count("Test examples", value_number(samples, "predict"), "", out);
    if (value_is_true(state, "trains")) {
        double tokens = fmax(value_number(state, "real_tokens"), page->curves->tokens);
        double slots = fmax(value_number(state, "slots"), page->curves->slots);
        double seconds = fmax(value_number(json_object_get(state, "seconds"), "training"),
                              page->curves->seconds);
        write_count("Examples in an update", value_number(state, "global_batch"), "", out);
        write_count("Tokens trained on", tokens, "", out);
        write_count("Tokens a second", tokens / seconds, "", out);
        write_count("Slots with real tokens", 100 * tokens / slots, "%", out);
    }
    bytes_printf(out, "</table></div>\n");
}

static void write_flags(const Page *page, Bytes *out) {
    Bytes command = {0};
    values_command(&command, page->state);
    bytes_printf(out, "<h2>Flags</h2><pre class=\"card\">");
    markup_html(out, bytes_text(&command));
    bytes_printf(out, "</pre>\n");
    if (values_use_memory(page->state)) {
        bytes_printf(out, "<p>The data was passed from Python; the file names stand for it.</p>\n");
    }
    out->failed |= command.failed;
    bytes_free(&command);
}

static void write_footer(Bytes *out) {
    char date[40] = "";
    time_t now = time(NULL);
    struct tm parts;
    if (gmtime_r(&now, &parts)) {
        strftime(date, sizeof date, "%Y-%m-%d %H:%M:%S UTC", &parts);
    }
    bytes_printf(out, "<footer>Written by packtrain " PACKTRAIN_VERSION " on %s</footer>", date);
}

void page_write(const Page *page, Bytes *out) {
    Bytes folder = {0};
    values_folder_name(&folder, page->state);
    const char *title = page->title ? page->title : bytes_text(&folder);
    write_head(page, title, out);
    bytes_printf(out, "<body><main>");
    write_header(page, title, out);
    write_headlines(page, out);
    (json_object_get(page->state, "folds") ? page_folds : page_curves)(page, out);
    page_findings(page, out);
    bytes_printf(out, "<h2>The run</h2><section class=\"pair\">");
    write_times(page, out);
    write_sizes(page, out);
    bytes_printf(out, "</section>\n");
    write_flags(page, out);
    write_footer(out);
    bytes_printf(out, "</main></body></html>\n");
    bytes_free(&folder);
}
