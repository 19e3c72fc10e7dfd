#include "selftest/selftest.h"

#include <math.h>
#include <string.h>

#include "graph/stablehlo.h"

Program *selftest_compile(const Devices *devices, Graph *graph, Error *error) {
    ProgramSource source = {.argument_count = graph_input_count(graph),
                            .result_count = graph_output_count(graph)};
    /* Never from the cache, as the compiler is under test too. */
    Program *program = stablehlo_emit(graph, &source.text, error)
                           ? program_compile(devices, &source, (Listener){0}, error)
                           : NULL;
    bytes_free(&source.text);
    graph_free(graph);
    return program;
}

bool selftest_run(const Program *program, Array *const *arguments, Array **results, Error *error) {
    Launch *launch = program_start(program, arguments, results, error);
    return launch && launch_finish(launch, error);
}

/* f16 has 5 bits of exponent and 10 of fraction, where f32 has 8 and 23. */
enum { F16_SHIFT = 23 - 10, F16_REBIAS = 127 - 15 };

void selftest_store(DType dtype, void *data, size_t index, double value) {
    float single = (float)value;
    float scaled = ldexpf(fabsf(single), -F16_REBIAS);
    uint32_t bits = 0;
    memcpy(&bits, dtype == DTYPE_F16 ? &scaled : &single, sizeof bits);
    switch (dtype) {
    case DTYPE_F32:
        ((float *)data)[index] = single;
        break;
    case DTYPE_BF16:
        ((uint16_t *)data)[index] = (uint16_t)(bits >> 16);
        break;
    case DTYPE_F16:
        ((uint16_t *)data)[index] = (uint16_t)((value < 0 ? 0x8000U : 0) | bits >> F16_SHIFT);
        break;
    case DTYPE_I32:
        ((int32_t *)data)[index] = (int32_t)value;
        break;
    case DTYPE_U32:
        ((uint32_t *)data)[index] = (uint32_t)value;
        break;
    case DTYPE_BOOL:
        ((uint8_t *)data)[index] = value != 0;
        break;
    }
}

static double from_bits(uint32_t bits) {
    float value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

double selftest_load(DType dtype, const void *data, size_t index) {
    uint32_t half = dtype_size(dtype) == 2 ? ((const uint16_t *)data)[index] : 0;
    switch (dtype) {
    case DTYPE_F32:
        return ((const float *)data)[index];
    case DTYPE_BF16:
        return from_bits(half << 16);
    case DTYPE_F16:
        return ldexp(from_bits((half & 0x8000) << 16 | (half & 0x7FFF) << F16_SHIFT), F16_REBIAS);
    case DTYPE_I32:
        return ((const int32_t *)data)[index];
    case DTYPE_U32:
        return ((const uint32_t *)data)[index];
    case DTYPE_BOOL:
        break;
    }
    return ((const uint8_t *)data)[index];
}
