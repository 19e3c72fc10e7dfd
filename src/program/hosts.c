#include "program/hosts.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "graph/stablehlo.h"

enum { DIGEST_WORDS = 16 };

typedef struct {
    Shape shape;
    Program *program;
} Gathering;

static Program *compile_gathering(const Hosts *hosts, Shape shape, Error *error) {
    Graph *graph = graph_new(devices_count(hosts->devices), error);
    if (!graph) {
        return NULL;
    }
    graph_output(tensor_gather_replicas(graph_input(graph, shape), 0));
    ProgramSource source = {.argument_count = 1, .result_count = 1};
    Program *program = NULL;
    if (stablehlo_emit(graph, &source.text, error)) {
        program = program_load_cached(hosts->devices, &source);
        program =
            program ? program : program_compile(hosts->devices, &source, hosts->listener, error);
    }
    bytes_free(&source.text);
    graph_free(graph);
    return program;
}

static Program *find_gathering(Hosts *hosts, Shape shape, Error *error) {
    const Gathering *known = BYTES_ITEMS(&hosts->programs, Gathering);
    for (size_t i = 0; i < BYTES_COUNT(&hosts->programs, Gathering); i++) {
        if (known[i].shape.dtype == shape.dtype && dims_equal(known[i].shape.dims, shape.dims)) {
            return known[i].program;
        }
    }
    Gathering added = {shape, compile_gathering(hosts, shape, error)};
    if (added.program) {
        BYTES_PUSH(&hosts->programs, Gathering, added);
    }
    if (hosts->programs.failed) {
        program_free(added.program);
        (void)FAIL_MEMORY(error);
        return NULL;
    }
    return added.program;
}

bool hosts_gather(Hosts *hosts, Array *array, Shape shape, void *data, Error *error) {
    int count = devices_count(hosts->devices);
    if (devices_host_count(hosts->devices) == 1) {
        bool ok = true;
        for (int i = 0; ok && i < count; i++) {
            ok = array_read(array, i, shape, (char *)data + (size_t)i * shape_bytes(shape), error);
        }
        return ok;
    }
    Program *program = find_gathering(hosts, shape, error);
    Array *result = NULL;
    Launch *launch = program ? program_start(program, &array, &result, error) : NULL;
    shape.dims.at[0] *= count;
    bool ok = launch && launch_finish(launch, error) && array_read(result, 0, shape, data, error);
    array_free(result);
    return ok;
}

bool hosts_agree(Hosts *hosts, const Bytes *text, const char *message, Error *error) {
    if (devices_host_count(hosts->devices) == 1) {
        return true;
    }
    Hash hash = hash_start(HASH_SHA256);
    hash_add(&hash, text->data, text->size);
    Digest own;
    Shape shape = {DTYPE_I32, DIMS(DIGEST_WORDS)};
    Array *array = hash_finish(&hash, &own, error)
                       ? array_replicate(hosts->devices, shape, own.hex, error)
                       : NULL;
    size_t size = shape_bytes(shape);
    size_t count = (size_t)devices_count(hosts->devices);
    char *all = calloc(count, size);
    bool ok = array && (all || FAIL_MEMORY(error)) && hosts_gather(hosts, array, shape, all, error);
    for (size_t device = 1; ok && device < count; device++) {
        ok = memcmp(all, all + device * size, size) == 0 || FAIL_INPUT(error, "%s", message);
    }
    free(all);
    array_free(array);
    return ok;
}

void hosts_free(Hosts *hosts) {
    for (size_t i = 0; i < BYTES_COUNT(&hosts->programs, Gathering); i++) {
        program_free(BYTES_ITEMS(&hosts->programs, Gathering)[i].program);
    }
    bytes_free(&hosts->programs);
}

bool hosts_any(Hosts *hosts, bool *flag, Error *error) {
    Bytes text = {0};
    bytes_printf(&text, "%d", *flag);
    bool is_unanimous = hosts_agree(hosts, &text, "the hosts differ", error);
    bytes_free(&text);
    *flag |= !is_unanimous;
    return is_unanimous || error->kind == ERROR_INPUT;
}
