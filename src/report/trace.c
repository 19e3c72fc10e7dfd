#include "report/trace.h"

#include <math.h>

#include "base/json.h"
#include "base/sizes.h"
#include "report/facts.h"

enum { STORED_FIELDS = 2 + 2 * CURVE_COUNT };

static bool join(const Trace *trace, Span *span, const Span *next) {
    if (floor(ldexp(span->first - 1, -trace->doublings)) !=
        floor(ldexp(next->last - 1, -trace->doublings))) {
        return false;
    }
    span->last = next->last;
    for (Curve curve = 0; curve < CURVE_COUNT; curve++) {
        span->sums[curve] += next->sums[curve];
        span->weights[curve] += next->weights[curve];
    }
    return true;
}

static void halve(Trace *trace) {
    trace->doublings++;
    size_t kept = 1;
    for (size_t i = 1; i < trace->count; i++) {
        if (!join(trace, &trace->spans[kept - 1], &trace->spans[i])) {
            trace->spans[kept++] = trace->spans[i];
        }
    }
    trace->count = kept;
}

static double last_step(const Trace *trace) {
    return trace->count > 0 ? trace->spans[trace->count - 1].last : 0;
}

static void add_span(Trace *trace, Span span) {
    if (!(span.first > last_step(trace) && span.last >= span.first)) {
        return;
    }
    while (trace->count == 0 || !join(trace, &trace->spans[trace->count - 1], &span)) {
        if (trace->count < TRACE_CAPACITY) {
            trace->spans[trace->count++] = span;
            return;
        }
        halve(trace);
    }
}

static void put(Span *span, Curve curve, double sum, double weight) {
    if (isfinite(sum) && isfinite(weight)) {
        span->sums[curve] = sum;
        span->weights[curve] = weight;
    }
}

/* Steps and log rows have the same keys for these. */
static Span span_of(const json_t *values) {
    double step = fact_number(values, "step");
    Span span = {.first = step, .last = step};
    put(&span, CURVE_LOSS, fact_number(values, "loss"), 1);
    put(&span, CURVE_NORM, fact_number(values, "grad_norm"), 1);
    put(&span, CURVE_RATE, fact_number(values, "learning_rate"), 1);
    return span;
}

void trace_add_step(Trace *trace, const json_t *values) {
    Span span = span_of(values);
    double tokens = fact_number(values, "real_tokens");
    double slots = fact_number(values, "slots");
    double seconds = fact_number(values, "seconds");
    if (trace->step > 0 || span.first == 1) { /* after a resume the totals do not start at 0 */
        put(&span, CURVE_SPEED, tokens - trace->tokens, seconds - trace->seconds);
        put(&span, CURVE_OCCUPANCY, tokens - trace->tokens, slots - trace->slots);
    }
    trace->step = span.last;
    trace->tokens = tokens;
    trace->slots = slots;
    trace->seconds = seconds;
    trace->epoch = fact_number(values, "epoch");
    add_span(trace, span);
}

static void add_rows(Trace *trace, const json_t *history, double up_to) {
    for (size_t i = 0; i < json_array_size(history); i++) {
        const json_t *row = json_array_get(history, i);
        if (json_object_get(row, "loss") && fact_number(row, "step") <= up_to) {
            add_span(trace, span_of(row));
        }
    }
}

void trace_restore(Trace *trace, const json_t *stored, const json_t *history, double step) {
    for (size_t i = 0; i < json_array_size(stored); i++) {
        double fields[STORED_FIELDS];
        for (size_t j = 0; j < STORED_FIELDS; j++) {
            fields[j] = json_number_value(json_array_get(json_array_get(stored, i), j));
        }
        Span span = {.first = fields[0], .last = fields[1]};
        for (Curve curve = 0; curve < CURVE_COUNT; curve++) {
            put(&span, curve, fields[2 + 2 * curve], fields[3 + 2 * curve]);
        }
        if (span.last <= step) {
            add_span(trace, span);
        }
    }
    add_rows(trace, history, step);
}

json_t *trace_store(const Trace *trace) {
    json_t *stored = json_array();
    for (size_t i = 0; i < trace->count; i++) {
        const Span *span = &trace->spans[i];
        json_t *fields = json_pack("[I, I]", (json_int_t)span->first, (json_int_t)span->last);
        for (Curve curve = 0; curve < CURVE_COUNT; curve++) {
            json_array_append_new(fields, json_real_or_null(span->sums[curve]));
            json_array_append_new(fields, json_real_or_null(span->weights[curve]));
        }
        json_array_append_new(stored, fields);
    }
    return stored;
}

double trace_mean(const Trace *trace, Curve curve, size_t index, size_t reach) {
    double sum = 0;
    double weight = 0;
    size_t end = smaller(index + reach + 1, trace->count);
    for (size_t i = index - smaller(index, reach); i < end; i++) {
        sum += trace->spans[i].sums[curve];
        weight += trace->spans[i].weights[curve];
    }
    return weight > 0 ? sum / weight : NAN;
}
