#include "report/curves.h"

#include <math.h>

#include "base/json.h"
#include "base/sizes.h"
#include "report/event_values.h"

enum { STORED_FIELDS = 2 + 2 * CURVE_COUNT };

static bool join(const Curves *curves, Span *span, const Span *next) {
    if (floor(ldexp(span->first - 1, -curves->doublings)) !=
        floor(ldexp(next->last - 1, -curves->doublings))) {
        return false;
    }
    span->last = next->last;
    for (Curve curve = 0; curve < CURVE_COUNT; curve++) {
        span->sums[curve] += next->sums[curve];
        span->weights[curve] += next->weights[curve];
    }
    return true;
}

static void halve(Curves *curves) {
    curves->doublings++;
    size_t kept = 1;
    for (size_t i = 1; i < curves->count; i++) {
        if (!join(curves, &curves->spans[kept - 1], &curves->spans[i])) {
            curves->spans[kept++] = curves->spans[i];
        }
    }
    curves->count = kept;
}

static double last_step(const Curves *curves) {
    return curves->count > 0 ? curves->spans[curves->count - 1].last : 0;
}

static void add_span(Curves *curves, Span span) {
    if (!(span.first > last_step(curves) && span.last >= span.first)) {
        return;
    }
    while (curves->count == 0 || !join(curves, &curves->spans[curves->count - 1], &span)) {
        if (curves->count < CURVES_CAPACITY) {
            curves->spans[curves->count++] = span;
            return;
        }
        halve(curves);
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
    double step = value_number(values, "step");
    Span span = {.first = step, .last = step};
    put(&span, CURVE_LOSS, value_number(values, "loss"), 1);
    put(&span, CURVE_NORM, value_number(values, "grad_norm"), 1);
    put(&span, CURVE_RATE, value_number(values, "learning_rate"), 1);
    return span;
}

void curves_add_step(Curves *curves, const json_t *values) {
    Span span = span_of(values);
    double tokens = value_number(values, "real_tokens");
    double slots = value_number(values, "slots");
    double seconds = value_number(values, "seconds");
    if (curves->step > 0 || span.first == 1) { /* after a resume the totals do not start at 0 */
        put(&span, CURVE_SPEED, tokens - curves->tokens, seconds - curves->seconds);
        put(&span, CURVE_OCCUPANCY, tokens - curves->tokens, slots - curves->slots);
    }
    curves->step = span.last;
    curves->tokens = tokens;
    curves->slots = slots;
    curves->seconds = seconds;
    curves->epoch = value_number(values, "epoch");
    add_span(curves, span);
}

static void add_rows(Curves *curves, const json_t *history, double up_to) {
    for (size_t i = 0; i < json_array_size(history); i++) {
        const json_t *row = json_array_get(history, i);
        if (json_object_get(row, "loss") && value_number(row, "step") <= up_to) {
            add_span(curves, span_of(row));
        }
    }
}

void curves_restore(Curves *curves, const json_t *stored, const json_t *history, double step) {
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
            add_span(curves, span);
        }
    }
    add_rows(curves, history, step);
}

json_t *curves_store(const Curves *curves) {
    json_t *stored = json_array();
    for (size_t i = 0; i < curves->count; i++) {
        const Span *span = &curves->spans[i];
        json_t *fields = json_pack("[I, I]", (json_int_t)span->first, (json_int_t)span->last);
        for (Curve curve = 0; curve < CURVE_COUNT; curve++) {
            json_array_append_new(fields, json_real_or_null(span->sums[curve]));
            json_array_append_new(fields, json_real_or_null(span->weights[curve]));
        }
        json_array_append_new(stored, fields);
    }
    return stored;
}

double curves_mean(const Curves *curves, Curve curve, size_t index, size_t reach) {
    double sum = 0;
    double weight = 0;
    size_t end = smaller(index + reach + 1, curves->count);
    for (size_t i = index - smaller(index, reach); i < end; i++) {
        sum += curves->spans[i].sums[curve];
        weight += curves->spans[i].weights[curve];
    }
    return weight > 0 ? sum / weight : NAN;
}
