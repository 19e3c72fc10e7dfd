/* Everything is placed in percent, so a chart fits any width while its text keeps its size. */
#include "report/chart.h"

#include <math.h>

#include "report/markup.h"

enum { MOST_DOTS = 60, MOST_TICKS = 12 };

static const double LARGEST = 1e100; /* so that differences stay finite */

typedef struct {
    double low, high, stride; /* as powers of ten, if logarithmic */
    bool is_logarithmic;
} Axis;

Line *chart_add_line(Chart *chart, const char *name, LineStyle style, int colour) {
    if (chart->count == CHART_MOST_LINES) {
        return NULL;
    }
    chart->lines[chart->count] = (Line){.name = name, .style = style, .colour = colour};
    return &chart->lines[chart->count++];
}

void line_add_point(Line *line, double x, double y) {
    Point point = {x, fabs(y) < LARGEST ? y : NAN};
    if (line && isfinite(x)) {
        bytes_append(&line->points, &point, sizeof point);
    }
}

/* 1, 2 or 5 times a power of ten, which cuts `range` into at most five parts. */
static double round_stride(double range) {
    double power = pow(10, floor(log10(range / 5)));
    double factor = range / 5 / power - 1e-9;
    return power * (factor <= 1 ? 1 : factor <= 2 ? 2 : factor <= 5 ? 5 : 10);
}

static Axis fit_axis(const Chart *chart, double low, double high) {
    if (chart->may_be_logarithmic && low > 0 && high > 300 * low) {
        double stride = ceil(log10(high / low) / 5);
        return (Axis){floor(log10(low) / stride) * stride, ceil(log10(high) / stride) * stride,
                      stride, true};
    }
    low = chart->from_zero ? fmin(low, 0) : low;
    if (high - low <= fmax(1e-2 * fabs(high), 1 / LARGEST)) { /* too flat for ticks to differ */
        double margin = fabs(high) > 1 / LARGEST ? 1e-2 * fabs(high) : 1;
        low -= low == 0 ? 0 : margin;
        high += high == 1 ? 0 : margin;
    }
    double stride = round_stride(high - low);
    return (Axis){floor(low / stride + 1e-9) * stride, ceil(high / stride - 1e-9) * stride, stride,
                  false};
}

static double share_of(Axis axis, double value) {
    return 100 * ((axis.is_logarithmic ? log10(value) : value) - axis.low) / (axis.high - axis.low);
}

static void draw_axes(const Chart *chart, Axis x, Axis y, Bytes *out) {
    for (int i = 0; i < MOST_TICKS && y.low + (i - 0.5) * y.stride < y.high; i++) {
        double place = (round(y.low / y.stride) + i) * y.stride;
        double value = y.is_logarithmic ? pow(10, place) : place;
        double top = 100 - share_of(y, value);
        bytes_printf(out,
                     "<line class=\"rule\" x2=\"100%%\" y1=\"%.2f%%\" y2=\"%.2f%%\"/>"
                     "<text class=\"y\" x=\"-8\" y=\"%.2f%%\" dy=\"4\">%s%s</text>",
                     top, top, top, figure_short(value).text, chart->unit ? chart->unit : "");
    }
    for (int i = 0; i < MOST_TICKS && i * x.stride <= x.high; i++) {
        bytes_printf(out, "<text class=\"x\" x=\"%.2f%%\" y=\"100%%\" dy=\"18\">%s</text>",
                     share_of(x, i * x.stride), figure_short(i * x.stride).text);
    }
    if (chart->best_step > 0) {
        double left = share_of(x, chart->best_step);
        bytes_printf(out,
                     "<line class=\"best\" x1=\"%.2f%%\" x2=\"%.2f%%\" y2=\"100%%\"/>"
                     "<text class=\"x\" x=\"%.2f%%\" y=\"-5\">best</text>",
                     left, left, left);
    }
}

static void draw_dot(const Line *line, Point point, Axis x, Axis y, Bytes *out) {
    bytes_printf(out, "<circle cx=\"%.2f%%\" cy=\"%.2f%%\" r=\"3.2\"><title>", share_of(x, point.x),
                 100 - share_of(y, point.y));
    markup_html(out, line->name);
    bytes_printf(out, " %s at update %s</title></circle>", figure_of(point.y).text,
                 figure_count(point.x).text);
}

static void draw_line(const Line *line, Axis x, Axis y, Bytes *out) {
    const Point *points = BYTES_ITEMS(&line->points, Point);
    size_t count = BYTES_COUNT(&line->points, Point);
    bytes_printf(out,
                 "\n<g class=\"c%d%s\"><svg viewBox=\"0 0 100 100\" preserveAspectRatio=\"none\">"
                 "<path d=\"",
                 line->colour, line->style == LINE_FAINT ? " faint" : "");
    for (size_t i = 0; i < count; i++) {
        if (!isnan(points[i].y)) {
            bytes_printf(out, "%c%.2f %.2f", i > 0 && !isnan(points[i - 1].y) ? 'L' : 'M',
                         share_of(x, points[i].x), 100 - share_of(y, points[i].y));
        }
    }
    bytes_printf(out, "\"/></svg>");
    for (size_t i = 0; i < count; i++) {
        bool is_alone =
            (i == 0 || isnan(points[i - 1].y)) && (i + 1 == count || isnan(points[i + 1].y));
        if (!isnan(points[i].y) &&
            (is_alone || (line->style == LINE_DOTTED && count <= MOST_DOTS))) {
            draw_dot(line, points[i], x, y, out);
        }
    }
    bytes_printf(out, "</g>");
}

static void draw_caption(const Chart *chart, Axis y, Bytes *out) {
    bytes_printf(out, "<figcaption><h3><bdi>");
    markup_html(out, chart->title);
    bytes_printf(out, "</bdi>%s</h3><div class=\"keys\">",
                 y.is_logarithmic ? " <small>log scale</small>" : "");
    for (size_t i = 0; chart->count > 1 && i < chart->count; i++) {
        const Line *line = &chart->lines[i];
        if (line->name && line->points.size > 0) {
            bytes_printf(out, "<span class=\"key\"><i class=\"c%d\"></i><bdi>", line->colour);
            markup_html(out, line->name);
            bytes_printf(out, "</bdi></span>");
        }
    }
    bytes_printf(out, "</div></figcaption>");
}

static void draw(const Chart *chart, Axis x, Axis y, Bytes *out) {
    bytes_printf(out, "<figure class=\"card\">");
    draw_caption(chart, y, out);
    bytes_printf(out, "<div class=\"plot\"><svg role=\"img\" aria-label=\"");
    markup_html(out, chart->title);
    bytes_printf(out, " by update\">");
    draw_axes(chart, x, y, out);
    for (size_t i = 0; i < chart->count; i++) {
        draw_line(&chart->lines[i], x, y, out);
    }
    bytes_printf(out, "</svg></div></figure>\n");
}

void chart_finish(Chart *chart, Bytes *out) {
    double low = INFINITY;
    double high = -INFINITY;
    double end = fmax(chart->steps, 1);
    for (size_t i = 0; i < chart->count; i++) {
        const Bytes *points = &chart->lines[i].points;
        for (size_t j = 0; j < BYTES_COUNT(points, Point); j++) {
            Point point = BYTES_ITEMS(points, Point)[j];
            low = fmin(low, point.y);
            high = fmax(high, point.y);
            end = fmax(end, point.x);
        }
        out->failed |= points->failed;
    }
    if (low <= high) {
        Axis x = {.high = end, .stride = fmax(round_stride(end * 0.8), 1)};
        draw(chart, x, fit_axis(chart, low, high), out);
    }
    for (size_t i = 0; i < chart->count; i++) {
        bytes_free(&chart->lines[i].points);
    }
    chart->count = 0;
}
