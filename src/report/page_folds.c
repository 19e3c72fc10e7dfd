/* The report's table of the folds' scores. */
#include <math.h>

#include "report/event_values.h"
#include "report/markup.h"
#include "report/page.h"

static void write_score(const json_t *folds, const json_t *all, const char *key, const char *name,
                        Bytes *out) {
    double count = (double)json_array_size(folds);
    double sum = 0;
    double squares = 0;
    bytes_printf(out, "<tr><th>");
    page_text(out, name);
    bytes_printf(out, "</th>");
    for (size_t i = 0; i < json_array_size(folds); i++) {
        double value = value_number(json_array_get(folds, i), key);
        sum += value;
        squares += value * value;
        bytes_printf(out, "<td>%s</td>", figure_of(value).text);
    }
    double deviation = count > 1 ? sqrt(fabs(squares - sum * sum / count) / (count - 1)) : NAN;
    bytes_printf(out, "<td>%s</td><td>%s</td><td>%s</td></tr>\n", figure_of(sum / count).text,
                 figure_of(deviation).text, figure_of(value_number(all, key)).text);
}

void page_folds(const Page *page, Bytes *out) {
    const json_t *folds = json_object_get(page->state, "folds");
    size_t count = json_array_size(folds);
    double total = value_number(page->state, "num_folds");
    bytes_printf(out,
                 "<h2>Folds</h2><div class=\"card\"><h3>Validation scores <small>%zu of %s "
                 "finished</small></h3>"
                 "<div class=\"scroll\"><table class=\"labels\"><thead><tr><th></th>",
                 count, figure_count(total).text);
    for (size_t i = 0; i < count; i++) {
        bytes_printf(out, "<td><a href=\"fold-%zu/report.html\">fold-%zu</a></td>", i, i);
    }
    bytes_printf(out, "<td>Mean</td><td>Deviation</td><td>All rows</td></tr></thead><tbody>\n");
    json_t *first = json_array_get(folds, 0);
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (first, key, value) {
        const char *name = values_score_name(first, key, "eval");
        if (name) {
            write_score(folds, json_object_get(page->state, "results"), key, name, out);
        }
    }
    bytes_printf(out, "</tbody></table></div>");
    if ((double)count < total) {
        bytes_printf(out, "<p>Next: <a href=\"fold-%zu/report.html\">fold-%zu</a></p>", count,
                     count);
    }
    bytes_printf(out, "</div>\n");
}
