#include "optim/schedule.h"

#include <jansson.h>
#include <math.h>

#include "base/bytes.h"
#include "base/strings.h"

typedef enum { CURVE_LINEAR, CURVE_COSINE, CURVE_ROOT, CURVE_COUNT } Curve;

static const char *const CURVE_NAMES[CURVE_COUNT] = {"linear", "cosine", "1-sqrt"};

static const char *const SETTING_NAMES[SCHEDULE_SETTING_COUNT] = {
    "num_cycles",       "min_lr",       "min_lr_rate", "warmup_lr_rate",
    "lr_end",           "power",        "timescale",   "num_decay_steps",
    "num_stable_steps", "min_lr_ratio", "warmup_type", "decay_type",
};

static double setting(const Schedule *schedule, ScheduleSetting which, double otherwise) {
    return isnan(schedule->settings[which]) ? otherwise : schedule->settings[which];
}

static double progress(const Schedule *schedule, double step) {
    return (step - schedule->warmup) / fmax(1, schedule->total - schedule->warmup);
}

static double wave(const Schedule *schedule, double share) {
    return (1 + cos(2 * M_PI * setting(schedule, SCHEDULE_CYCLES, 0.5) * share)) / 2;
}

static double above(double floor_share, double factor) {
    return floor_share + (1 - floor_share) * factor;
}

/* Each of these gives the share of the peak rate at a step. */

static double linear(const Schedule *schedule, double step) {
    return 1 - progress(schedule, step);
}

static double cosine(const Schedule *schedule, double step) {
    double floor_share = setting(schedule, SCHEDULE_MIN_RATE, 0) / schedule->peak;
    return above(setting(schedule, SCHEDULE_MIN_SHARE, floor_share),
                 wave(schedule, progress(schedule, step)));
}

static double restarts(const Schedule *schedule, double step) {
    double cycles = setting(schedule, SCHEDULE_CYCLES, 1) * progress(schedule, step);
    return (1 + cos(M_PI * fmod(cycles, 1))) / 2;
}

static double cosine_from_above_zero(const Schedule *schedule, double step) {
    if (step >= schedule->warmup) {
        return cosine(schedule, step + 1);
    }
    double first = schedule->settings[SCHEDULE_FIRST_SHARE];
    return isnan(first) ? (step + 1) / schedule->warmup
                        : above(first, step / fmax(1, schedule->warmup - 1));
}

static double polynomial(const Schedule *schedule, double step) {
    return above(setting(schedule, SCHEDULE_END_RATE, 1e-7) / schedule->peak,
                 pow(linear(schedule, step), setting(schedule, SCHEDULE_POWER, 1)));
}

static double constant(const Schedule *schedule, double step) {
    (void)schedule;
    (void)step;
    return 1;
}

static double inverse_sqrt(const Schedule *schedule, double step) {
    double scale =
        setting(schedule, SCHEDULE_TIMESCALE, schedule->warmup > 0 ? schedule->warmup : 10000);
    return sqrt(scale / (step - schedule->warmup + scale));
}

static double warmup_stable_decay(const Schedule *schedule, double step) {
    double floor_share = setting(schedule, SCHEDULE_FLOOR_SHARE, 0);
    if (step < schedule->warmup) {
        double share = step / schedule->warmup;
        double rising[CURVE_COUNT] = {share, (1 - cos(M_PI * share)) / 2, 1 - sqrt(1 - share)};
        return above(floor_share,
                     rising[(int)setting(schedule, SCHEDULE_WARMUP_CURVE, CURVE_LINEAR)]);
    }
    double length = schedule->settings[SCHEDULE_DECAY_STEPS];
    double start = schedule->warmup + setting(schedule, SCHEDULE_STABLE_STEPS,
                                              schedule->total - schedule->warmup - length);
    if (step < start || step >= start + length) {
        return step < start ? 1 : floor_share;
    }
    double share = (step - start) / fmax(1, length);
    double falling[CURVE_COUNT] = {1 - share, wave(schedule, share), 1 - sqrt(share)};
    return above(floor_share, falling[(int)setting(schedule, SCHEDULE_DECAY_CURVE, CURVE_COSINE)]);
}

#define BIT(name) (1U << SCHEDULE_##name)
#define FLOORS (BIT(MIN_RATE) | BIT(MIN_SHARE))

typedef struct ScheduleKind {
    const char *name;
    double (*factor)(const Schedule *schedule, double step);
    bool rises_from_zero; /* in a straight line; otherwise `factor` covers the warm-up too */
    unsigned takes;
    unsigned needs_one_of;
} ScheduleKind;

static const ScheduleKind KINDS[] = {
    {"linear", linear, true, 0, 0},
    {"cosine", cosine, true, BIT(CYCLES), 0},
    {"cosine_with_restarts", restarts, true, BIT(CYCLES), 0},
    {"cosine_with_min_lr", cosine, true, BIT(CYCLES) | FLOORS, FLOORS},
    {"cosine_warmup_with_min_lr", cosine_from_above_zero, false,
     BIT(CYCLES) | FLOORS | BIT(FIRST_SHARE), FLOORS},
    {"polynomial", polynomial, true, BIT(END_RATE) | BIT(POWER), 0},
    {"constant", constant, false, 0, 0},
    {"constant_with_warmup", constant, true, 0, 0},
    {"inverse_sqrt", inverse_sqrt, true, BIT(TIMESCALE), 0},
    {"warmup_stable_decay", warmup_stable_decay, false,
     BIT(CYCLES) | BIT(DECAY_STEPS) | BIT(STABLE_STEPS) | BIT(FLOOR_SHARE) | BIT(WARMUP_CURVE) |
         BIT(DECAY_CURVE),
     BIT(DECAY_STEPS)},
};

static bool fail_naming(const Schedule *schedule, const char *problem, unsigned settings,
                        Error *error) {
    Bytes names = {0};
    for (unsigned i = 0; i < SCHEDULE_SETTING_COUNT; i++) {
        if (settings & (1U << i)) {
            bytes_printf(&names, "%s%s", names.size ? ", " : "", SETTING_NAMES[i]);
        }
    }
    error_set(error, ERROR_INPUT, "the %s schedule %s %s", schedule->kind->name, problem,
              settings ? bytes_text(&names) : "no settings");
    bytes_free(&names);
    return false;
}

static bool read_setting(Schedule *schedule, const char *name, const json_t *value, Error *error) {
    unsigned which = 0;
    while (which < SCHEDULE_SETTING_COUNT && !string_equal(name, SETTING_NAMES[which])) {
        which++;
    }
    if (which == SCHEDULE_SETTING_COUNT || !(schedule->kind->takes & (1U << which))) {
        fail_naming(schedule, "takes", schedule->kind->takes, error);
        error_prefix(error, "\"%s\" is unknown; ", name);
        return false;
    }
    if (json_is_null(value)) {
        return true;
    }
    if (which == SCHEDULE_WARMUP_CURVE || which == SCHEDULE_DECAY_CURVE) {
        for (int curve = 0; json_is_string(value) && curve < CURVE_COUNT; curve++) {
            if (string_equal(json_string_value(value), CURVE_NAMES[curve])) {
                schedule->settings[which] = curve;
                return true;
            }
        }
        return FAIL_INPUT(error, "%s must be linear, cosine or 1-sqrt", name);
    }
    double number = json_number_value(value);
    if (!json_is_number(value) || number < 0 || (number == 0 && which == SCHEDULE_TIMESCALE)) {
        return FAIL_INPUT(error, "%s must be a positive number", name);
    }
    schedule->settings[which] = number;
    return true;
}

static bool read_settings(Schedule *schedule, const char *text, Error *error) {
    json_t *given = json_loads(text ? text : "{}", 0, NULL);
    bool ok = given || FAIL_MEMORY(error);
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (given, name, value) {
        ok = ok && read_setting(schedule, name, value, error);
    }
    json_decref(given);
    unsigned needed = schedule->kind->needs_one_of;
    int found = 0;
    for (unsigned i = 0; i < SCHEDULE_SETTING_COUNT; i++) {
        found += (needed & (1U << i)) && !isnan(schedule->settings[i]);
    }
    if (ok && needed && found != 1) {
        return fail_naming(schedule, needed & (needed - 1) ? "needs just one of" : "needs", needed,
                           error);
    }
    return ok;
}

size_t schedule_steps(double flag, size_t total) {
    return (size_t)(flag < 1 ? ceil(flag * (double)total) : flag);
}

bool schedule_init(Schedule *schedule, ScheduleFlags flags, double peak, size_t total,
                   Error *error) {
    *schedule = (Schedule){.peak = peak, .total = (double)total};
    schedule->warmup = flags.warmup_steps > 0 ? (double)schedule_steps(flags.warmup_steps, total)
                                              : ceil(flags.warmup_ratio * (double)total);
    for (size_t i = 0; i < SCHEDULE_SETTING_COUNT; i++) {
        schedule->settings[i] = NAN;
    }
    for (size_t i = 0; i < COUNT_OF(KINDS); i++) {
        if (string_equal(KINDS[i].name, flags.lr_scheduler_type)) {
            schedule->kind = &KINDS[i];
        }
    }
    if (!schedule->kind) {
        return FAIL_INPUT(error, "there is no %s schedule", flags.lr_scheduler_type);
    }
    if (!read_settings(schedule, flags.lr_scheduler_kwargs, error)) {
        error_prefix(error, "--lr_scheduler_kwargs: ");
        return false;
    }
    return true;
}

double schedule_rate(const Schedule *schedule, size_t done) {
    double step = (double)done;
    if (schedule->peak == 0) { /* floors are shares of the peak */
        return 0;
    }
    if (schedule->kind->rises_from_zero && step < schedule->warmup) {
        return schedule->peak * step / schedule->warmup;
    }
    return schedule->peak * fmax(0, schedule->kind->factor(schedule, step));
}
