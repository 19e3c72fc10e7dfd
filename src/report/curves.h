/* Private to src/report: a run's curves in bounded memory. Neighbouring updates share a span, and
 * spans grow as the run does. Zeroed Curves are empty. */
#ifndef PACKTRAIN_REPORT_CURVES_H
#define PACKTRAIN_REPORT_CURVES_H

#include <jansson.h>
#include <stdbool.h>

enum { CURVES_CAPACITY = 400 };

typedef enum {
    CURVE_LOSS,
    CURVE_NORM,
    CURVE_RATE,
    CURVE_SPEED,
    CURVE_OCCUPANCY,
    CURVE_COUNT
} Curve;

/* A curve's value is sum / weight, which stays exact when spans are joined. */
typedef struct {
    double first, last; /* updates */
    double sums[CURVE_COUNT];
    double weights[CURVE_COUNT];
} Span;

typedef struct {
    Span spans[CURVES_CAPACITY];
    size_t count;
    int doublings;                 /* a span has up to 2^doublings updates */
    double step;                   /* of the last EVENT_STEP, or 0 */
    double tokens, slots, seconds; /* its running totals */
    double epoch;
} Curves;

/* Takes the values of an EVENT_STEP. */
void curves_add_step(Curves *curves, const json_t *values);

/* For a run that goes on after `step`: takes what `stored` (from curves_store; may be NULL or
 * damaged) has up to there, and fills the rest from the rows of log_history. */
void curves_restore(Curves *curves, const json_t *stored, const json_t *history, double step);

/* A new reference, or NULL. */
json_t *curves_store(const Curves *curves);

/* The mean over a span and up to `reach` others on each side; NaN where there is none. */
double curves_mean(const Curves *curves, Curve curve, size_t index, size_t reach);

#endif
