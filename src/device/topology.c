#include "device/topology.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/strings.h"
#include "device/cache.h"
#include "device/devices.h"
#include "device/measure.h"
#include "device/quiet_stderr.h"

typedef struct {
    const char *name;
    const char *kind;
    const char *mesh; /* the plugin's name for it */
    Platform platform;
    int devices;
    bool megacore; /* a chip's two cores act as one device */
} Target;

static const char H100[] = "NVIDIA H100 80GB HBM3";

static const Target TARGETS[] = {
    {"v2-8", "TPU v2", "v2:2x2", PLATFORM_TPU, 8, false},
    {"v3-8", "TPU v3", "v3:2x2", PLATFORM_TPU, 8, false},
    {"v4-8", "TPU v4", "v4:2x2x1", PLATFORM_TPU, 4, true},
    {"v5e-1", "TPU v5 lite", "v5e:1x1", PLATFORM_TPU, 1, false},
    {"v5e-8", "TPU v5 lite", "v5e:2x4", PLATFORM_TPU, 8, false},
    {"v5e-16", "TPU v5 lite", "v5e:4x4", PLATFORM_TPU, 16, false},
    {"v5p-8", "TPU v5", "v5:2x2x1", PLATFORM_TPU, 4, true},
    {"v6e-1", "TPU v6 lite", "v6e:1x1", PLATFORM_TPU, 1, false},
    {"v6e-8", "TPU v6 lite", "v6e:2x4", PLATFORM_TPU, 8, false},
    {"h100", H100, "1x1x1", PLATFORM_CUDA, 1, false},
    {"h100-8", H100, "1x1x8", PLATFORM_CUDA, 8, false},
};

/* A GpuTargetConfigProto with the published figures of the SXM model. */
static const char H100_CONFIG[] =
    "platform_name: 'CUDA' device_description_str: 'NVIDIA H100 80GB HBM3' "
    "dnn_version_info { major: 9 minor: 12 } "
    "gpu_device_info { cuda_compute_capability { major: 9 minor: 0 } "
    "core_count: 132 fpus_per_core: 128 clock_rate_ghz: 1.98 "
    "threads_per_warp: 32 threads_per_block_limit: 1024 threads_per_core_limit: 2048 "
    "block_dim_limit_x: 2147483647 block_dim_limit_y: 65535 block_dim_limit_z: 65535 "
    "registers_per_core_limit: 65536 registers_per_block_limit: 65536 "
    "shared_memory_per_block: 49152 shared_memory_per_block_optin: 232448 "
    "shared_memory_per_core: 233472 l2_cache_size: 52428800 "
    "device_memory_size: 85899345920 memory_bandwidth: 3350000000000 }";

struct Topology {
    const Target *target;
    const PJRT_Api *api;
    PJRT_TopologyDescription *description;
    int ids[MAX_DEVICES];
    Bytes identity; /* with the options, all that an answer depends on, apart from the text */
};

static bool find_target(const char *name, const Target **target, Error *error) {
    for (size_t i = 0; i < COUNT_OF(TARGETS); i++) {
        if (strcasecmp(name, TARGETS[i].name) == 0) {
            *target = &TARGETS[i];
            return true;
        }
    }
    Bytes names = {0};
    for (size_t i = 0; i < COUNT_OF(TARGETS); i++) {
        bytes_printf(&names, "%s%s", i ? ", " : "", TARGETS[i].name);
    }
    error_set(error, ERROR_INPUT, "\"%.100s\" is not a known target; choose from %s", name,
              bytes_text(&names));
    bytes_free(&names);
    return false;
}

static PJRT_NamedValue named(const char *name, PJRT_NamedValue_Type type, size_t size) {
    return (PJRT_NamedValue){.struct_size = PJRT_NamedValue_STRUCT_SIZE,
                             .name = name,
                             .name_size = strlen(name),
                             .type = type,
                             .value_size = size};
}

static PJRT_NamedValue named_string(const char *name, const char *text) {
    PJRT_NamedValue value = named(name, PJRT_NamedValue_kString, strlen(text));
    value.string_value = text;
    return value;
}

static bool describe(Topology *topology, Error *error) {
    static const int64_t ONE_CHIP[] = {1, 1, 1};
    const Target *target = topology->target;
    const char *name = target->mesh;
    PJRT_NamedValue options[2];
    size_t count = 0;
    if (target->platform == PLATFORM_CUDA) {
        name = platform_name(PLATFORM_CUDA);
        options[count++] = named_string("topology", target->mesh);
        options[count++] = named_string("target_config", H100_CONFIG);
    } else if (target->megacore) {
        options[count++] = named_string("chip_config_name", "megacore");
    } else if (target->devices == 1) { /* a host has four chips unless told otherwise */
        options[count] = named("chips_per_host_bounds", PJRT_NamedValue_kInt64List, 3);
        options[count++].int64_array_value = ONE_CHIP;
    }
    PJRT_ARGS(TopologyDescription_Create, create, .topology_name = name,
              .topology_name_size = strlen(name), .create_options = options, .num_options = count);
    bool ok = PJRT_CALL(topology->api, TopologyDescription_Create, create, error);
    topology->description = ok ? create->topology : NULL;
    return ok;
}

static bool assign_devices(Topology *topology, Error *error) {
    const Target *target = topology->target;
    PJRT_ARGS(TopologyDescription_GetDeviceDescriptions, list, .topology = topology->description);
    if (!PJRT_CALL(topology->api, TopologyDescription_GetDeviceDescriptions, list, error)) {
        return false;
    }
    if (list->num_descriptions != (size_t)target->devices) {
        return FAIL_RUN(error, "it counts %zu devices instead of %d", list->num_descriptions,
                        target->devices);
    }
    for (int i = 0; i < target->devices; i++) {
        if (!pjrt_device_id(topology->api, list->descriptions[i], &topology->ids[i], error)) {
            return false;
        }
    }
    return true;
}

static bool record_identity(Topology *topology, const char *plugin, Error *error) {
    static const char *const VARIABLES[] = {"XLA_FLAGS", "LIBTPU_INIT_ARGS"};
    PJRT_ARGS(TopologyDescription_PlatformVersion, version, .topology = topology->description);
    if (!PJRT_CALL(topology->api, TopologyDescription_PlatformVersion, version, error)) {
        return false;
    }
    /* Not every plugin's version names its build, so the size helps to tell them apart. */
    struct stat file = {0};
    stat(plugin, &file);
    Bytes *identity = &topology->identity;
    bytes_printf(identity, "cost 1 on %s\n%.*s\nPJRT %d, %lld bytes\n", topology->target->name,
                 (int)version->platform_version_size, version->platform_version,
                 topology->api->pjrt_api_version.minor_version, (long long)file.st_size);
    for (size_t i = 0; i < COUNT_OF(VARIABLES); i++) {
        const char *value = string_from_environment(VARIABLES[i]);
        bytes_printf(identity, "%s=%s\n", VARIABLES[i], value ? value : "");
    }
    return !identity->failed || FAIL_MEMORY(error);
}

static bool start(Topology *topology, const char *name, const char *plugin, Error *error) {
    Path found;
    if (!find_target(name, &topology->target, error) ||
        (!plugin && !hardware_find_plugin(topology->target->platform, &found, error))) {
        return false;
    }
    plugin = plugin ? plugin : found.text;
    /* Compiling touches no chip, so it need not wait for the process that holds one. */
    if (topology->target->platform == PLATFORM_TPU) {
        setenv("ALLOW_MULTIPLE_LIBTPU_LOAD", "1", 0);
    }
    topology->api = pjrt_load(plugin, error);
    if (!topology->api) {
        return false;
    }
    if (!describe(topology, error) || !assign_devices(topology, error)) {
        error_prefix(error, "%s: this plugin cannot compile for %s: ", plugin,
                     topology->target->name);
        return false;
    }
    return record_identity(topology, plugin, error);
}

Topology *topology_open(const char *name, const char *plugin, Error *error) {
    Topology *topology = calloc(1, sizeof *topology);
    quiet_stderr_begin();
    bool ok = topology ? start(topology, name, plugin, error) : FAIL_MEMORY(error);
    quiet_stderr_end(!ok);
    if (ok) {
        return topology;
    }
    topology_close(topology);
    return NULL;
}

void topology_close(Topology *topology) {
    if (!topology) {
        return;
    }
    if (topology->description) {
        PJRT_ARGS(TopologyDescription_Destroy, destroy, .topology = topology->description);
        (void)PJRT_CALL(topology->api, TopologyDescription_Destroy, destroy, NULL);
    }
    bytes_free(&topology->identity);
    free(topology);
}

const char *topology_name(const Topology *topology) {
    return topology->target->name;
}

int topology_device_count(const Topology *topology) {
    return topology->target->devices;
}

Platform topology_platform(const Topology *topology) {
    return topology->target->platform;
}

const Chip *topology_chip(const Topology *topology) {
    return chip_of_kind(topology->target->kind);
}

/* What the compile cache keeps. */
typedef struct {
    ProgramCost cost;
    int64_t refused;
} Answer;

static bool ask_compiler(const Topology *topology, const Bytes *text, const Bytes *options,
                         Answer *answer, Error *error) {
    const PJRT_Api *api = topology->api;
    PJRT_Program program = pjrt_program(text);
    PJRT_ARGS(Compile, compile, .topology = topology->description, .program = &program,
              .compile_options = options->data, .compile_options_size = options->size);
    if (!PJRT_CALL(api, Compile, compile, error)) {
        /* A refusal that names no peak may be of another memory, even the host's. It is not kept,
         * and the compiler's own words go to the caller. */
        answer->cost.peak = error->kind == ERROR_FULL ? cost_refused_peak(error->message) : 0;
        answer->refused = answer->cost.peak > 0;
        if (strstr(error->message, "No PTX compilation provider")) {
            error_set(error, ERROR_RUN,
                      "the plugin finds no ptxas; install the CUDA toolkit, or run `packtrain "
                      "setup cuda`, which brings it");
        }
        error_prefix(error, "cannot compile for %s: ", topology->target->name);
        return answer->refused;
    }
    bool ok = cost_measure(api, compile->executable, topology->target->platform == PLATFORM_TPU,
                           &answer->cost, error);
    PJRT_ARGS(Executable_Destroy, destroy, .executable = compile->executable);
    (void)PJRT_CALL(api, Executable_Destroy, destroy, NULL);
    return ok;
}

static bool recall(const Digest *key, Answer *answer) {
    CacheEntry entry;
    if (!cache_open(key, &entry)) {
        return false;
    }
    bool whole = entry.size == sizeof *answer;
    if (whole) {
        memcpy(answer, entry.data, sizeof *answer);
    }
    cache_close(&entry);
    return whole;
}

static bool find_answer(const Topology *topology, const Bytes *text, const Bytes *options,
                        Answer *answer, Error *error) {
    Hash hash = hash_start(HASH_SHA256);
    hash_add(&hash, topology->identity.data, topology->identity.size);
    hash_add(&hash, options->data, options->size);
    hash_add(&hash, text->data, text->size);
    Digest key;
    if (!hash_finish(&hash, &key, error)) {
        return false;
    }
    if (!recall(&key, answer)) {
        if (!ask_compiler(topology, text, options, answer, error)) {
            return false;
        }
        Error ignored; /* the next plan only takes longer */
        (void)cache_store(&key, answer, sizeof *answer, &ignored);
    }
    return true;
}

bool topology_compile(const Topology *topology, const ProgramSource *source, ProgramCost *cost,
                      Error *error) {
    *cost = (ProgramCost){0};
    Bytes options = {0};
    pjrt_compile_options((CompileOptions){.platform = topology->target->platform,
                                          .ids = topology->ids,
                                          .count = topology->target->devices,
                                          .argument_count = source->argument_count,
                                          .is_compile_only = true},
                         &options);
    Answer answer = {0};
    bool ok = options.failed ? FAIL_MEMORY(error)
                             : find_answer(topology, &source->text, &options, &answer, error);
    bytes_free(&options);
    if (!ok) {
        return false;
    }
    *cost = answer.cost;
    if (answer.refused) {
        error_set(error, ERROR_FULL, "the program does not fit the memory of %s",
                  topology->target->name);
    }
    return !answer.refused;
}
