#include "device/measure.h"

#include <math.h>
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

/* Such as "9.48G", in powers of 1024. strtod would follow the locale of the program we are in. */
static int64_t parse_size(const char *text) {
    static const char UNITS[] = "KMGT";
    char *end = NULL;
    double size = (double)strtoll(text, &end, 10);
    if (*end == '.') {
        const char *decimals = end + 1;
        double fraction = (double)strtoll(decimals, &end, 10);
        size += fraction / pow(10, (double)(end - decimals));
    }
    const char *unit = *end ? strchr(UNITS, *end) : NULL;
    return (int64_t)(unit ? size * pow(1024, (double)(unit - UNITS + 1)) : size);
}

int64_t cost_refused_peak(const char *message) {
    /* The same words also report the chip's small memories, such as vmem. */
    static const struct {
        const char *memory;
        const char *before_size;
    } WORDINGS[] = {
        {"on HBM", "HLO temporaries ("}, /* despite the name, with arguments and results */
        {"memory space hbm", "Used "},
        {"space=hbm", "Allocation (size="}, /* one array alone is too large */
    };
    for (size_t i = 0; i < COUNT_OF(WORDINGS); i++) {
        const char *found = strstr(message, WORDINGS[i].before_size);
        if (found && strstr(message, WORDINGS[i].memory)) {
            return parse_size(found + strlen(WORDINGS[i].before_size));
        }
    }
    return 0;
}
