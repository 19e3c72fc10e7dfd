#include "device/topology.h"

#include <stdlib.h>
#include <string.h>

#include "base/strings.h"
#include "device/devices.h"
#include "device/pjrt.h"

static const struct {
    const char *name;
    const char *topology;
} SLICES[] = {{"v2-8", "v2:2x2"}, {"v3-8", "v3:2x2"}, {"v5e-8", "v5e:2x4"}, {"v6e-8", "v6e:2x4"}};

struct Topology {
    const PJRT_Api *api;
    PJRT_TopologyDescription *description;
    int count;
    int ids[MAX_DEVICES];
};

static bool list_devices(Topology *topology, Error *error) {
    PJRT_ARGS(TopologyDescription_GetDeviceDescriptions, list, .topology = topology->description);
    bool ok = PJRT_CALL(topology->api, TopologyDescription_GetDeviceDescriptions, list, error);
    for (size_t i = 0; ok && i < list->num_descriptions && i < MAX_DEVICES; i++) {
        ok = pjrt_device_id(topology->api, list->descriptions[i], &topology->ids[topology->count++],
                            error);
    }
    return ok;
}

static bool start(Topology *topology, const char *name, const char *plugin, Error *error) {
    size_t slice = 0;
    while (slice < COUNT_OF(SLICES) && !string_equal(name, SLICES[slice].name)) {
        slice++;
    }
    if (slice == COUNT_OF(SLICES)) {
        return FAIL_INPUT(error, "\"%s\" is not a known TPU slice; try v3-8 or v5e-8", name);
    }
    Path found;
    if (!plugin && !hardware_find_plugin(PLATFORM_TPU, &found, error)) {
        return false;
    }
    /* Compiling touches no chip, so it need not wait for the process that holds one. */
    setenv("ALLOW_MULTIPLE_LIBTPU_LOAD", "1", 0);
    topology->api = pjrt_load(plugin ? plugin : found.text, error);
    PJRT_ARGS(TopologyDescription_Create, create, .topology_name = SLICES[slice].topology,
              .topology_name_size = strlen(SLICES[slice].topology));
    if (!topology->api || !PJRT_CALL(topology->api, TopologyDescription_Create, create, error)) {
        return false;
    }
    topology->description = create->topology;
    return list_devices(topology, error);
}

Topology *topology_open(const char *name, const char *plugin, Error *error) {
    Topology *topology = calloc(1, sizeof *topology);
    if (topology ? start(topology, name, plugin, error) : FAIL_MEMORY(error)) {
        return topology;
    }
    topology_close(topology);
    return NULL;
}

void topology_close(Topology *topology) {
    if (topology && topology->description) {
        PJRT_ARGS(TopologyDescription_Destroy, destroy, .topology = topology->description);
        (void)PJRT_CALL(topology->api, TopologyDescription_Destroy, destroy, NULL);
    }
    free(topology);
}

int topology_device_count(const Topology *topology) {
    return topology->count;
}

bool topology_compile(const Topology *topology, const Bytes *text, ProgramMemory *memory,
                      Error *error) {
    Bytes options = {0};
    pjrt_compile_options(PLATFORM_TPU, topology->ids, topology->count, &options);
    PJRT_Program program = pjrt_program(text);
    PJRT_ARGS(Compile, compile, .topology = topology->description, .program = &program,
              .compile_options = options.data, .compile_options_size = options.size);
    bool ok =
        options.failed ? FAIL_MEMORY(error) : PJRT_CALL(topology->api, Compile, compile, error);
    bytes_free(&options);
    if (!ok) {
        return false;
    }
    PJRT_ARGS(Executable_GetCompiledMemoryStats, stats, .executable = compile->executable);
    ok = PJRT_CALL(topology->api, Executable_GetCompiledMemoryStats, stats, error);
    *memory = (ProgramMemory){stats->argument_size_in_bytes, stats->alias_size_in_bytes,
                              stats->output_size_in_bytes, stats->temp_size_in_bytes};
    PJRT_ARGS(Executable_Destroy, destroy, .executable = compile->executable);
    (void)PJRT_CALL(topology->api, Executable_Destroy, destroy, NULL);
    return ok;
}
