#include "device/target.h"

#include <stdlib.h>
#include <string.h>

#include "base/strings.h"
#include "device/devices.h"
#include "device/pjrt.h"

static const struct {
    const char *name;
    const char *topology;
} SLICES[] = {{"v2-8", "v2:2x2"}, {"v3-8", "v3:2x2"}, {"v5e-8", "v5e:2x4"}, {"v6e-8", "v6e:2x4"}};

struct Target {
    const PJRT_Api *api;
    PJRT_TopologyDescription *topology;
    int count;
    int ids[MAX_DEVICES];
};

static bool list_devices(Target *target, Error *error) {
    PJRT_ARGS(TopologyDescription_GetDeviceDescriptions, list, .topology = target->topology);
    bool ok = PJRT_CALL(target->api, TopologyDescription_GetDeviceDescriptions, list, error);
    for (size_t i = 0; ok && i < list->num_descriptions && i < MAX_DEVICES; i++) {
        ok = pjrt_device_id(target->api, list->descriptions[i], &target->ids[target->count++],
                            error);
    }
    return ok;
}

static bool start(Target *target, const char *name, const char *plugin, Error *error) {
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
    target->api = pjrt_load(plugin ? plugin : found.text, error);
    PJRT_ARGS(TopologyDescription_Create, create, .topology_name = SLICES[slice].topology,
              .topology_name_size = strlen(SLICES[slice].topology));
    if (!target->api || !PJRT_CALL(target->api, TopologyDescription_Create, create, error)) {
        return false;
    }
    target->topology = create->topology;
    return list_devices(target, error);
}

Target *target_open(const char *name, const char *plugin, Error *error) {
    Target *target = calloc(1, sizeof *target);
    if (target ? start(target, name, plugin, error) : FAIL_MEMORY(error)) {
        return target;
    }
    target_close(target);
    return NULL;
}

void target_close(Target *target) {
    if (target && target->topology) {
        PJRT_ARGS(TopologyDescription_Destroy, destroy, .topology = target->topology);
        (void)PJRT_CALL(target->api, TopologyDescription_Destroy, destroy, NULL);
    }
    free(target);
}

int target_device_count(const Target *target) {
    return target->count;
}

bool target_compile(const Target *target, const Bytes *text, ProgramMemory *memory, Error *error) {
    Bytes options = {0};
    pjrt_compile_options(target->ids, target->count, &options);
    PJRT_Program program = pjrt_program(text);
    PJRT_ARGS(Compile, compile, .topology = target->topology, .program = &program,
              .compile_options = options.data, .compile_options_size = options.size);
    bool ok = options.failed ? FAIL_MEMORY(error) : PJRT_CALL(target->api, Compile, compile, error);
    bytes_free(&options);
    if (!ok) {
        return false;
    }
    PJRT_ARGS(Executable_GetCompiledMemoryStats, stats, .executable = compile->executable);
    ok = PJRT_CALL(target->api, Executable_GetCompiledMemoryStats, stats, error);
    *memory = (ProgramMemory){stats->argument_size_in_bytes, stats->alias_size_in_bytes,
                              stats->output_size_in_bytes, stats->temp_size_in_bytes};
    PJRT_ARGS(Executable_Destroy, destroy, .executable = compile->executable);
    (void)PJRT_CALL(target->api, Executable_Destroy, destroy, NULL);
    return ok;
}
