/* The metric callback, and the outputs that it scores. */
#include <string.h>

#include "api/callbacks.h"
#include "base/json.h"
#include "base/strings.h"

enum { LONGEST_NAME = 200 };

struct packtrain_outputs {
    MetricInput input;
    packtrain_array predictions, label_ids;
    json_t *scores;
    Error failure; /* the first, which fails the run whatever the callback returns */
};

static packtrain_array publish(const HostArray *array) {
    return (packtrain_array){.data = array->data,
                             .type = array->shape.dtype == DTYPE_F32 ? "float32" : "int32",
                             .shape = array->shape.dims.at,
                             .rank = array->shape.dims.rank};
}

static bool compute(void *context, MetricInput input, json_t *scores, Error *error) {
    packtrain_job *job = context;
    packtrain_outputs outputs = {.input = input,
                                 .predictions = publish(&input.arrays->predictions),
                                 .label_ids = publish(&input.arrays->label_ids),
                                 .scores = scores};
    locale_t own = uselocale(job->callers_locale);
    int status = job->on_metric(job->metric_context, &outputs);
    uselocale(own);
    if (outputs.failure.kind != ERROR_NONE) {
        return FAIL_RUN(error, "the metric callback failed: %s", outputs.failure.message);
    }
    return status == 0 || FAIL_RUN(error, "the metric callback failed: it returned %d", status);
}

CustomMetric callbacks_metric(packtrain_job *job) {
    return (CustomMetric){.compute = job->on_metric ? compute : NULL, .context = job};
}

const char *packtrain_outputs_split(const packtrain_outputs *outputs) {
    return outputs->input.split;
}

const packtrain_array *packtrain_outputs_array(const packtrain_outputs *outputs, const char *name) {
    return string_equal(name, "predictions") ? &outputs->predictions
           : string_equal(name, "label_ids") ? &outputs->label_ids
                                             : NULL;
}

const char *packtrain_outputs_label(const packtrain_outputs *outputs, int index) {
    return json_string_value(json_array_get(outputs->input.labels, (size_t)index));
}

/* As in Trainer, a name that has the prefix does not get it again. */
static const char *without_prefix(const char *name, const char *split) {
    bool has_prefix = string_starts_with(name, split) && name[strlen(split)] == '_';
    return has_prefix ? name + strlen(split) + 1 : name;
}

static bool check_name(const char *name, Error *error) {
    static const char *const TAKEN[] = {"loss", "runtime", "samples", "samples_per_second",
                                        "steps_per_second"};
    for (size_t i = 0; i < COUNT_OF(TAKEN); i++) {
        if (string_equal(name, TAKEN[i])) {
            return FAIL_INPUT(error, "\"%s\" is the name of packtrain's own result; choose another",
                              name);
        }
    }
    char printable[LONGEST_NAME + 1];
    string_printable(printable, sizeof printable, name);
    return (*name && string_equal(name, printable)) ||
           FAIL_INPUT(error, "a score's name must be 1 to %d bytes of printable UTF-8, not \"%s\"",
                      LONGEST_NAME, printable);
}

packtrain_status packtrain_outputs_add_score(packtrain_outputs *outputs, const char *name,
                                             double value) {
    Error error;
    const char *own = without_prefix(name ? name : "", outputs->input.split);
    if (check_name(own, &error) &&
        (json_object_set_new(outputs->scores, own, json_real_or_null(value)) == 0 ||
         FAIL_MEMORY(&error))) {
        return PACKTRAIN_OK;
    }
    packtrain_outputs_fail(outputs, error.message);
    return error.kind == ERROR_INPUT ? PACKTRAIN_BAD_INPUT : PACKTRAIN_FAILED;
}

int packtrain_outputs_fail(packtrain_outputs *outputs, const char *reason) {
    if (outputs->failure.kind == ERROR_NONE) {
        error_set(&outputs->failure, ERROR_RUN, "%s", reason ? reason : "it gave no reason");
    }
    return 1;
}
