/* Flags, up to the optimizer and the schedule that they ask for. An input is a line with the task,
 * an argument on each further line, and perhaps the part "args.json". */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/strings.h"
#include "fuzz/fuzz.h"
#include "optim/optimizer.h"
#include "optim/schedule.h"
#include "options/options.h"
#include "run/settings.h"
#include "support/support.h"

static const char *find_task(const char *name) {
    static const char *const TASKS[] = {"mlm", "classify", "seq2seq"};
    for (size_t i = 0; i < COUNT_OF(TASKS); i++) {
        if (string_equal(name, TASKS[i])) {
            return TASKS[i];
        }
    }
    return "ner";
}

static bool parse(Options *options, Text input, const char **task, Error *error) {
    char *command = strndup(input.data, input.size);
    FUZZ_CHECK(command);
    char *end = strstr(command, "\n==> ");
    if (end) {
        *end = '\0';
    }
    char *rest = command;
    *task = find_task(strsep(&rest, "\n"));
    /* Only the first argument can name a file to read, so it is never the input's. */
    Text json = fuzz_part(input, "args.json");
    Bytes arguments = {0};
    BYTES_PUSH(&arguments, const char *, json.data ? fuzz_write("args.json", json) : "--seed=1");
    while (rest && *rest) {
        BYTES_PUSH(&arguments, const char *, strsep(&rest, "\n"));
    }
    bool ok = options_parse(options, (int)BYTES_COUNT(&arguments, const char *),
                            BYTES_ITEMS(&arguments, const char *), error);
    bytes_free(&arguments);
    free(command);
    return ok;
}

/* A rate that is too large is for the run to report, when its weights overflow. */
static void check_update(const Optimizer *optimizer, const Schedule *schedule, size_t done) {
    double scheduled = schedule_rate(schedule, done);
    FUZZ_CHECK(scheduled >= 0 && optimizer_rate(optimizer, scheduled, done + 1) >= 0);
    float settings[SETTING_COUNT];
    optimizer_settings(optimizer, scheduled, settings);
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        FUZZ_CHECK(!isnan(settings[i]) || isinf(scheduled));
    }
}

static bool check_training(const Options *options, Error *error) {
    enum { USUAL_STEPS = 10 };
    size_t total = options->max_steps > 0 ? (size_t)options->max_steps : USUAL_STEPS;
    Optimizer optimizer;
    Schedule schedule;
    OptimizerFlags flags = settings_for_optimizer(options);
    if (!optimizer_init(&optimizer, &flags, error) ||
        !schedule_init(&schedule, settings_for_schedule(options), optimizer.peak_rate, total,
                       error)) {
        return false;
    }
    for (size_t i = 0; i < USUAL_STEPS && i < total; i++) {
        check_update(&optimizer, &schedule, i);
        check_update(&optimizer, &schedule, total - 1 - i);
    }
    /* The loop divides by these. */
    FUZZ_CHECK(!string_equal(options->logging_strategy, "steps") ||
               schedule_steps(options->logging_steps, total) > 0);
    FUZZ_CHECK(!string_equal(options->eval_strategy, "steps") ||
               schedule_steps(options->eval_steps, total) > 0);
    return true;
}

static bool run(Text input) {
    Options *options = options_new();
    FUZZ_CHECK(options);
    const char *task;
    Error error = {0};
    bool ok = parse(options, input, &task, &error) &&
              options_check(options, task, fuzz_listener(), &error) &&
              check_training(options, &error);
    options_free(options);
    return ok || fuzz_refused(&error, "");
}

static void add_command(const json_t *command) {
    Bytes seed = {0};
    bytes_printf(&seed, "ner\n--train_file=train\n--validation_file=dev\n--test_file=test");
    for (size_t i = 0; i < json_array_size(command); i++) {
        bytes_printf(&seed, "\n%s", json_string_value(json_array_get(command, i)));
    }
    fuzz_add_seed(fuzz_text(&seed));
    bytes_free(&seed);
}

static void add_seeds(void) {
    Error error;
    json_t *stored = json_read_object(fixture_path("options/commands.json"), &error);
    FUZZ_CHECK_WITH(stored, error.message);
    const json_t *cases = json_object_get(stored, "cases");
    for (size_t i = 0; i < json_array_size(cases); i++) {
        const json_t *each = json_array_get(cases, i);
        if (json_is_object(json_object_get(each, "values"))) {
            add_command(json_object_get(each, "command"));
        }
    }
    json_decref(stored);
}

const FuzzTarget FUZZ_TARGET = {"flags", run, add_seeds};
