/* Private to src/report: line charts as HTML with inline SVG, in the classes of page_style.c. */
#ifndef PACKTRAIN_REPORT_CHART_H
#define PACKTRAIN_REPORT_CHART_H

#include "base/bytes.h"

enum { CHART_MOST_LINES = 6 };

typedef struct {
    double x, y; /* a y that is not finite leaves a gap */
} Point;

typedef enum { LINE_PLAIN, LINE_FAINT, LINE_DOTTED } LineStyle;

typedef struct {
    const char *name; /* NULL keeps it out of the legend */
    LineStyle style;
    int colour; /* below CHART_MOST_LINES */
    Bytes points;
} Line;

typedef struct {
    const char *title;
    const char *unit; /* after the numbers of the y axis; may be NULL */
    double steps;     /* where the x axis ends */
    double best_step; /* marked if positive */
    bool from_zero;
    bool may_be_logarithmic; /* if the values span several powers of ten */
    Line lines[CHART_MOST_LINES];
    size_t count;
} Chart;

/* NULL when the chart is full. */
Line *chart_add_line(Chart *chart, const char *name, LineStyle style, int colour);

void line_add_point(Line *line, double x, double y);

/* Draws it, unless it has no point, and frees its lines. */
void chart_finish(Chart *chart, Bytes *out);

#endif
