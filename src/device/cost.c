#include "device/measure.h"

#include <stdlib.h>
#include <string.h>

static bool read_memory(const PJRT_Api *api, PJRT_Executable *executable, ProgramCost *cost,
                        Error *error) {
    PJRT_ARGS(Executable_GetCompiledMemoryStats, stats, .executable = executable);
    if (!PJRT_CALL(api, Executable_GetCompiledMemoryStats, stats, error)) {
        return false;
    }
    cost->arguments = stats->argument_size_in_bytes;
    cost->donated = stats->alias_size_in_bytes;
    cost->results = stats->output_size_in_bytes;
    cost->temporaries = stats->temp_size_in_bytes;
    cost->code = stats->generated_code_size_in_bytes;
    cost->peak = cost->arguments + cost->results - cost->donated + cost->temporaries + cost->code;
    return true;
}

static double read_flops(const PJRT_Api *api, PJRT_Executable *executable) {
    static const char NAME[] = "flops";
    PJRT_ARGS(Executable_GetCostAnalysis, analysis, .executable = executable);
    if (!PJRT_CALL(api, Executable_GetCostAnalysis, analysis, NULL)) {
        return 0;
    }
    for (size_t i = 0; i < analysis->num_properties; i++) {
        const PJRT_NamedValue *value = &analysis->properties[i];
        if (value->type == PJRT_NamedValue_kFloat && value->name_size == strlen(NAME) &&
            memcmp(value->name, NAME, value->name_size) == 0 && value->float_value > 0) {
            return value->float_value;
        }
    }
    return 0;
}

/* The program is a protocol buffer, in which each fused operation has its settings as JSON. */
static double sum_cycles(const char *program, size_t size) {
    static const char KEY[] = "\"estimated_cycles\":\"";
    const char *end = program + size;
    double cycles = 0;
    for (const char *at = memmem(program, size, KEY, strlen(KEY)); at;
         at = memmem(at, (size_t)(end - at), KEY, strlen(KEY))) {
        at += strlen(KEY);
        cycles += (double)strtoll(at, NULL, 10);
    }
    return cycles;
}

static bool read_cycles(const PJRT_Api *api, PJRT_Executable *executable, double *cycles,
                        Error *error) {
    PJRT_Program program = {.struct_size = PJRT_Program_STRUCT_SIZE};
    PJRT_ARGS(Executable_OptimizedProgram, query, .executable = executable, .program = &program);
    if (!PJRT_CALL(api, Executable_OptimizedProgram, query, NULL)) { /* asks for the size */
        return true;
    }
    program.code = calloc(program.code_size + 1, 1);
    if (!program.code) {
        return FAIL_MEMORY(error);
    }
    if (PJRT_CALL(api, Executable_OptimizedProgram, query, NULL)) {
        *cycles = sum_cycles(program.code, program.code_size);
    }
    free(program.code);
    return true;
}

bool cost_measure(const PJRT_Api *api, PJRT_Executable *executable, bool with_cycles,
                  ProgramCost *cost, Error *error) {
    *cost = (ProgramCost){.flops = read_flops(api, executable)};
    return read_memory(api, executable, cost, error) &&
           (!with_cycles || read_cycles(api, executable, &cost->cycles, error));
}

int64_t cost_refused_peak(const char *message) {
    static const char UNITS[] = "BKMGT";
    const char *used = strstr(message, "Used ");
    char *unit = NULL;
    double size = used ? strtod(used + strlen("Used "), &unit) : 0;
    const char *power = unit && *unit ? strchr(UNITS, *unit) : NULL;
    return power ? (int64_t)(size * (double)((int64_t)1 << 10 * (power - UNITS))) : 0;
}
