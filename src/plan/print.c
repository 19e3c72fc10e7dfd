#include "plan/print.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "base/json.h"
#include "base/memory.h"
#include "base/strings.h"
#include "plan/describe.h"
#include "plan/memory_estimate.h"

/* For devices whose compiler counts no cycles. */
static const double SHARE_OF_PEAK = 0.35;

/* Over a whole update. */
static double flops_of_a_core(const ProgramSpec *spec) {
    if (!instructions_compute_in(spec->kernels, spec->compute)) {
        return 50e9;
    }
    return spec->compute == DTYPE_F32 ? 110e9 : 180e9;
}

/* How often a program runs in the mean update. */
static double runs_of(const Plan *plan, ProgramKind kind) {
    double fused = plan->fuses ? plan->choice.single_share : 0;
    if (!program_trains(kind) || program_devices(&plan->spec, kind) == 0) {
        return 0;
    }
    return kind == PROGRAM_STEP            ? fused
           : !SIGNATURES[kind].takes_batch ? 1 - fused
           : SIGNATURES[kind].layout == LAYOUT_LONG
               ? plan->choice.long_micro_steps
               : plan->choice.micro_steps - plan->choice.long_micro_steps - fused;
}

/* Of the mean update on one device. NAN where it is unknown. */
typedef struct {
    double flops, cycles, seconds;
} UpdateCost;

static UpdateCost estimate_update(PlanSummary summary) {
    const Plan *plan = summary.fit->plan;
    if (plan->steps == 0 || summary.failure) {
        return (UpdateCost){NAN, NAN, NAN};
    }
    UpdateCost cost = {0};
    for (ProgramKind kind = 0; kind < PROGRAM_COUNT; kind++) {
        cost.flops += runs_of(plan, kind) * summary.fit->costs[kind].flops;
        cost.cycles += runs_of(plan, kind) * summary.fit->costs[kind].cycles;
    }
    if (spec_cost(&plan->spec).has_loops) {
        cost = (UpdateCost){0};
    }
    /* The CPU's compiler leaves out the products that it hands to a library. */
    if (cost.flops == 0 || plan->hardware.platform != PLATFORM_TPU) {
        cost.flops = 0;
        for (ProgramKind kind = 0; kind < PROGRAM_COUNT; kind++) {
            if (SIGNATURES[kind].takes_batch) {
                ProgramSpec own = spec_in_layouts(&plan->spec, SIGNATURES[kind].layout);
                double share =
                    program_usual(kind) == PROGRAM_EMBED ? 1.0 / 3 : 1; /* no backward pass */
                cost.flops += runs_of(plan, kind) * share * spec_cost(&own).flops;
            }
        }
    }
    cost.cycles = cost.cycles > 0 ? cost.cycles : NAN;
    const Chip *chip = chip_of_kind(summary.device_kind);
    double cores = (double)sysconf(_SC_NPROCESSORS_ONLN) / (double)plan->hardware.count;
    cost.seconds = plan->hardware.platform == PLATFORM_CPU
                       ? cost.flops / (cores * flops_of_a_core(&plan->spec))
                   : !chip ? NAN
                   : chip->clock > 0 && cost.cycles > 0
                       ? cost.cycles / chip->clock
                       : cost.flops / (SHARE_OF_PEAK * chip->flops);
    return cost;
}

static size_t list_programs(const Plan *plan, Bytes *names) {
    size_t count = 0;
    for (ProgramKind kind = 0; kind < PROGRAM_COUNT; kind++) {
        if (plan_needs(plan, kind)) {
            bytes_printf(names, "%s%s", count++ ? ", " : "", SIGNATURES[kind].name);
        }
    }
    return count;
}

static json_t *cut_examples(PlanSummary summary) {
    json_t *counts = json_object();
    for (size_t i = 0; i < summary.split_count; i++) {
        SplitSummary split = summary.splits[i];
        if (split.name) {
            json_object_set_new(counts, split.name, json_integer((json_int_t)split.cut_examples));
        }
    }
    return counts;
}

static json_t *choices(const Plan *plan) {
    const ProgramSpec *spec = &plan->spec;
    Layout layout = plan->steps > 0 ? spec->training : spec->evaluation;
    return json_pack(
        "{s:b, s:b, s:f, s:b, s:I, s:I, s:o*, s:o*, s:s}", "shard_optimizer", spec->splits_state,
        "shard_weights", spec->weight_parts > 0, "micro_steps", plan->choice.micro_steps,
        "recompute", spec->recomputes, "rows", (json_int_t)layout.rows, "row_length",
        (json_int_t)layout.length, "target_row_length",
        layout.target_length ? json_integer((json_int_t)layout.target_length) : NULL, "long_shape",
        describe_long_shape(plan, plan->steps > 0), "compute", dtype_name(spec->compute));
}

static bool write_json(PlanSummary summary, FILE *out, Error *error) {
    const MemoryFit *fit = summary.fit;
    const Plan *plan = fit->plan;
    UpdateCost cost = estimate_update(summary);
    bool has_peak = !summary.failure || plan->peak > fit->limit;
    Bytes names = {0};
    json_t *answer = json_pack(
        "{s:b, s:s?, s:s?, s:s, s:s, s:I, s:o?, s:b, s:o, s:I, s:o, s:s, s:s, s:I, s:I, s:o, s:o, "
        "s:O?, s:o, s:o, s:o, s:o}",
        "fits", !summary.failure, "reason", summary.failure, "target",
        fit->topology ? topology_name(fit->topology) : NULL, "platform",
        platform_name(plan->hardware.platform), "device_kind", summary.device_kind, "devices",
        (json_int_t)plan->hardware.count, "peak_bytes", has_peak ? json_integer(plan->peak) : NULL,
        "peak_is_counted", fit->is_counted, "limit_bytes",
        fit->limit < INT64_MAX ? json_integer(fit->limit) : json_null(), "programs",
        (json_int_t)list_programs(plan, &names), "choices", choices(plan), "optimizer",
        optimizer_name(&plan->spec.optimizer), "head_optimizer",
        optimizer_name(&plan->spec.head_optimizer), "global_batch", (json_int_t)plan->global_batch,
        "updates", (json_int_t)plan->steps, "occupancy",
        json_real_or_null(plan->steps > 0 ? plan->choice.occupancy : NAN), "cut_examples",
        cut_examples(summary), "labels", plan->spec.model->labels, "flops",
        json_real_or_null(cost.flops), "estimated_cycles", json_real_or_null(cost.cycles),
        "estimated_step_seconds", json_real_or_null(cost.seconds), "estimated_run_seconds",
        json_real_or_null(cost.seconds * (double)plan->steps));
    bytes_free(&names);
    if (!answer) {
        return FAIL_MEMORY(error);
    }
    bool ok = json_write_line(out, answer, error);
    json_decref(answer);
    return ok;
}

static void append_duration(Bytes *text, double seconds) {
    if (seconds < 120) {
        bytes_printf(text, "%.3g s", seconds);
    } else if (seconds < 7200) {
        bytes_printf(text, "%.0f min", seconds / 60);
    } else {
        bytes_printf(text, "%.1f h", seconds / 3600);
    }
}

static void append_memory(PlanSummary summary, Bytes *text) {
    const MemoryFit *fit = summary.fit;
    if (summary.failure) {
        bytes_printf(text, "Memory:        %s\n", summary.failure);
        return;
    }
    bytes_printf(text, "Memory:        fits, with %s", memory_text(fit->plan->peak).text);
    if (fit->limit < INT64_MAX) {
        bytes_printf(text, " of %s", memory_text(fit->limit).text);
    }
    bytes_printf(text, " on each device\n               (");
    memory_estimate_describe(fit->plan, fit->fullest, fit->plan->peak, text);
    bytes_printf(text, ")\n");
}

static void append_training(PlanSummary summary, Bytes *text) {
    const Plan *plan = summary.fit->plan;
    const ProgramSpec *spec = &plan->spec;
    bytes_printf(text, "Optimizer:     %s, with its state %s\n", optimizer_name(&spec->optimizer),
                 spec->splits_state ? "split over the devices" : "whole on each device");
    bytes_printf(text, "Updates:       %zu, of %zu examples\n", plan->steps, plan->global_batch);
    bytes_printf(text, "Micro-steps:   %.3g an update, of %zu tokens on each device%s\n",
                 plan->choice.micro_steps - plan->choice.long_micro_steps,
                 layout_slots(spec->training),
                 spec->recomputes ? ", with layers computed twice" : "");
    if (spec->outliers.training.rows > 0) {
        bytes_printf(text, "               and %.3g for longer examples, of %zu tokens%s\n",
                     plan->choice.long_micro_steps, layout_slots(spec->outliers.training),
                     spec->outliers.recomputes ? ", with layers computed twice" : "");
    }
    bytes_printf(text, "Occupancy:     %.2f\n", plan->choice.occupancy);
    UpdateCost cost = estimate_update(summary);
    if (!isnan(cost.seconds)) {
        bytes_printf(text, "Time:          ");
        append_duration(text, cost.seconds);
        bytes_printf(text, " an update and ");
        append_duration(text, cost.seconds * (double)plan->steps);
        bytes_printf(text, " in all: an estimate, without compiling and evaluation\n");
    }
}

static void append_data(PlanSummary summary, Bytes *text) {
    const Model *model = summary.fit->plan->spec.model;
    enum { MOST_LABELS = 20 };
    const char *lead = "Cut examples:  ";
    for (size_t i = 0; i < summary.split_count; i++) {
        SplitSummary split = summary.splits[i];
        if (split.name) {
            bytes_printf(text, "%s%zu of %zu in %s", lead, split.cut_examples, split.samples,
                         split.name);
            lead = ", ";
        }
    }
    size_t count = json_array_size(model->labels);
    for (size_t i = 0; i < count && i < MOST_LABELS; i++) {
        char name[80];
        string_printable(name, sizeof name, model_label(model, i));
        bytes_printf(text, "%s%s", i == 0 ? "\nLabels:        " : ", ", name);
    }
    if (count > MOST_LABELS) {
        bytes_printf(text, " and %zu more", count - MOST_LABELS);
    }
    bytes_printf(text, "\n");
}

static bool write_text(PlanSummary summary, FILE *out, Error *error) {
    const Plan *plan = summary.fit->plan;
    Bytes text = {0};
    bytes_printf(&text, "Devices:       %zu x %s, computing in %s\n", plan->hardware.count,
                 summary.device_kind, dtype_name(plan->spec.compute));
    append_memory(summary, &text);
    if (plan->spec.weight_parts > 0) {
        bytes_printf(&text, "Weights:       split over the devices\n");
    }
    bytes_printf(&text, "Programs:      ");
    list_programs(plan, &text);
    bytes_printf(&text, "\n");
    if (plan->steps > 0) {
        append_training(summary, &text);
    }
    append_data(summary, &text);
    bool ok = !text.failed || FAIL_MEMORY(error);
    fputs(bytes_text(&text), out);
    bytes_free(&text);
    return ok;
}

bool plan_print(PlanSummary summary, bool as_json, FILE *out, Error *error) {
    return (as_json ? write_json : write_text)(summary, out, error) &&
           ((fflush(out) == 0 && !ferror(out)) ||
            FAIL_RUN(error, "cannot write the output: %s", strerror(errno)));
}
