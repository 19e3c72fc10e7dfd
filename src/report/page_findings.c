/* The report's scores per label, confusion matrix and worst examples. */
#include <math.h>

#include "base/strings.h"
#include "report/event_values.h"
#include "report/markup.h"
#include "report/page.h"

enum { MOST_LEVEL_HEADINGS = 6, MOST_BESIDE = 10 };

static void write_labels(const json_t *labels, Bytes *out) {
    bytes_printf(out, "<div class=\"card\"><h3>Scores per label</h3><div class=\"scroll\">"
                      "<table class=\"labels\"><thead><tr><th>Label</th><td>Precision</td>"
                      "<td>Recall</td><td>F1</td><td class=\"meter\"></td><td>Support</td></tr>"
                      "</thead><tbody>\n");
    for (size_t i = 0; i < json_array_size(labels); i++) {
        const json_t *row = json_array_get(labels, i);
        double f1 = value_number(row, "f1");
        bytes_printf(out, "<tr><th>");
        page_text(out, value_text(row, "label"));
        bytes_printf(out,
                     "</th><td>%s</td><td>%s</td><td>%s</td><td class=\"meter\"><div class=\"bar\">"
                     "<i style=\"width:%.0f%%\"></i></div></td><td>%s</td></tr>\n",
                     figure_of(value_number(row, "precision")).text,
                     figure_of(value_number(row, "recall")).text, figure_of(f1).text,
                     100 * fmax(f1, 0), figure_count(value_number(row, "support")).text);
    }
    bytes_printf(out, "</tbody></table></div></div>\n");
}

static void write_heading(const json_t *label, Bytes *out) {
    bytes_printf(out, "<th title=\"");
    markup_html(out, json_string_value(label));
    bytes_printf(out, "\">");
    page_text(out, json_string_value(label));
    bytes_printf(out, "</th>");
}

/* Shaded by the share of the row, or a common label would outshine all others. */
static void write_counts(const json_t *counts, size_t truth, Bytes *out) {
    double total = 0;
    for (size_t i = 0; i < json_array_size(counts); i++) {
        total += json_number_value(json_array_get(counts, i));
    }
    for (size_t i = 0; i < json_array_size(counts); i++) {
        double count = json_number_value(json_array_get(counts, i));
        if (count > 0) {
            bytes_printf(out, "<td class=\"%s\" style=\"--a:%.2f\" title=\"%.1f%%\">%s</td>",
                         i == truth ? "hit" : "miss", 0.08 + 0.47 * sqrt(count / total),
                         100 * count / total, figure_count(count).text);
        } else {
            bytes_printf(out, "<td></td>");
        }
    }
}

static void write_confusion(const json_t *confusion, Bytes *out) {
    const json_t *labels = json_object_get(confusion, "labels");
    size_t count = json_array_size(labels);
    bytes_printf(
        out,
        "<div class=\"card%s\"><h3>Confusion matrix <small>true label by row, predicted by "
        "column</small></h3><div class=\"scroll\"><table class=\"matrix%s\"><thead><tr>"
        "<th></th>",
        count > MOST_BESIDE ? " wide" : "", count > MOST_LEVEL_HEADINGS ? " many" : "");
    for (size_t i = 0; i < count; i++) {
        write_heading(json_array_get(labels, i), out);
    }
    bytes_printf(out, "</tr></thead><tbody>\n");
    for (size_t i = 0; i < count; i++) {
        bytes_printf(out, "<tr>");
        write_heading(json_array_get(labels, i), out);
        write_counts(json_array_get(json_object_get(confusion, "counts"), i), i, out);
        bytes_printf(out, "</tr>\n");
    }
    bytes_printf(out, "</tbody></table></div></div>\n");
}

static void write_answer(const json_t *example, const char *key, Bytes *out) {
    const json_t *value = json_object_get(example, key);
    Bytes text = {0};
    if (json_is_real(value)) {
        bytes_printf(&text, "%s", figure_of(json_real_value(value)).text);
    } else {
        value_append_text(&text, value);
    }
    bytes_printf(out, "<td class=\"%s\" dir=\"auto\">", key);
    markup_html(out, json_is_string(value) ? json_string_value(value) : bytes_text(&text));
    bytes_printf(out, "</td>");
    bytes_free(&text);
}

static const char *kind_of(const json_t *part) {
    static const char *const KINDS[] = {"agreed", "missed", "wrong", "missed wrong"};
    for (size_t i = 0; i < COUNT_OF(KINDS); i++) {
        if (string_equal(value_text(part, "kind"), KINDS[i])) {
            return KINDS[i];
        }
    }
    return NULL;
}

/* Each part is a piece of the text, or the label that follows a highlight. A label is an attribute,
 * so that it is not copied with the text. */
static void write_highlights(const json_t *parts, Bytes *out) {
    bytes_printf(out, "<td class=\"text\" dir=\"auto\">");
    for (size_t i = 0; i < json_array_size(parts); i++) {
        const json_t *part = json_array_get(parts, i);
        const char *kind = kind_of(part);
        const char *label = json_string_value(json_object_get(part, "label"));
        if (kind) {
            bytes_printf(out, "<mark class=\"%s\"%s", kind, label ? " data-label=\"" : "");
            markup_html(out, label);
            bytes_printf(out, "%s>", label ? "\"" : "");
        }
        markup_html(out, value_text(part, "text"));
        bytes_printf(out, "%s", kind ? "</mark>" : "");
    }
    bytes_printf(out, "</td>");
}

/* Rows that were in memory count from 0, as in Python. */
static void write_worst(const json_t *worst, bool has_rows, Bytes *out) {
    static const char LEGEND[] = " <small><mark class=\"agreed\">right</mark> "
                                 "<mark class=\"missed\">missed</mark> "
                                 "<mark class=\"wrong\">wrongly predicted</mark></small>";
    bool has_highlights = false;
    for (size_t i = 0; i < json_array_size(worst); i++) {
        has_highlights |= json_object_get(json_array_get(worst, i), "highlights") != NULL;
    }
    bytes_printf(out,
                 "<div class=\"card wide\"><h3>Worst examples <small>by loss</small>%s</h3>"
                 "<table class=\"worst\"><thead><tr><td>%s</td><th>Text</th>"
                 "<th>Expected</th><th>Predicted</th><td>Loss</td></tr></thead><tbody>\n",
                 has_highlights ? LEGEND : "", has_rows ? "Row" : "Line");
    for (size_t i = 0; i < json_array_size(worst); i++) {
        const json_t *example = json_array_get(worst, i);
        bool is_right =
            json_equal(json_object_get(example, "expected"), json_object_get(example, "predicted"));
        bytes_printf(out, "<tr%s><td class=\"line\">%s</td>", is_right ? " class=\"right\"" : "",
                     figure_count(value_number(example, "line") - has_rows).text);
        if (json_object_get(example, "highlights")) {
            write_highlights(json_object_get(example, "highlights"), out);
        } else {
            write_answer(example, "text", out);
        }
        write_answer(example, "expected", out);
        write_answer(example, "predicted", out);
        bytes_printf(out, "<td class=\"loss\">%s</td></tr>\n",
                     figure_of(value_number(example, "loss")).text);
    }
    bytes_printf(out, "</tbody></table></div>\n");
}

void page_findings(const Page *page, Bytes *out) {
    const json_t *findings = json_object_get(page->state, "findings");
    const json_t *labels = json_object_get(findings, "labels");
    const json_t *confusion = json_object_get(findings, "confusion");
    const json_t *worst = json_object_get(findings, "worst");
    if (json_array_size(labels) == 0 && !confusion && json_array_size(worst) == 0) {
        return;
    }
    bool is_test = string_equal(value_text(findings, "split"), "predict");
    bytes_printf(out, "<h2>%s", is_test ? "Test" : "Validation");
    if (value_number(findings, "step") > 0) {
        bytes_printf(out, " <small>at update %s</small>",
                     figure_count(value_number(findings, "step")).text);
    }
    bytes_printf(out, "</h2><section class=\"pair\">");
    if (json_array_size(labels) > 0) {
        write_labels(labels, out);
    }
    if (confusion) {
        write_confusion(confusion, out);
    }
    if (json_array_size(worst) > 0) {
        write_worst(worst, values_split_is_in_memory(page->state, is_test), out);
    }
    bytes_printf(out, "</section>\n");
}
