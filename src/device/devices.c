#include "device/devices.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/strings.h"
#include "device/chips.h"
#include "device/client.h"
#include "device/custom_call.h"
#include "device/quiet_stderr.h"
#include "device/scratch.h"
#include "device/tpu_lock.h"

static Platform choose_platform(DeviceRequest request) {
    if (request.platform != PLATFORM_COUNT) {
        return request.platform;
    }
    for (Platform platform = 0; request.plugin && platform < PLATFORM_COUNT; platform++) {
        if (strstr(path_name(request.plugin), platform_name(platform))) {
            return platform;
        }
    }
    Platform platform = 0;
    while (!hardware_has(platform)) {
        platform++;
    }
    return platform;
}

static bool locate_plugin(DeviceRequest request, Platform platform, Path *path, Error *error) {
    if (request.plugin) {
        if (!path_is_file(request.plugin)) {
            return FAIL_INPUT(error, "%s: no such plugin file; check --plugin", request.plugin);
        }
        /* Without a slash, the loader would search the system's folders. */
        return path_format(path, error, "%s%s", strchr(request.plugin, '/') ? "" : "./",
                           request.plugin);
    }
    return hardware_check(platform, error) && hardware_find_plugin(platform, path, error);
}

static bool gpu_has_bf16(const PJRT_Api *api, PJRT_DeviceDescription *description) {
    static const char NAME[] = "compute_capability";
    PJRT_ARGS(DeviceDescription_Attributes, query, .device_description = description);
    if (!PJRT_CALL(api, DeviceDescription_Attributes, query, NULL)) {
        return false;
    }
    for (size_t i = 0; i < query->num_attributes; i++) {
        const PJRT_NamedValue *value = &query->attributes[i];
        if (value->type == PJRT_NamedValue_kString && value->name_size == strlen(NAME) &&
            memcmp(value->name, NAME, value->name_size) == 0) {
            char version[16];
            snprintf(version, sizeof version, "%.*s", (int)value->value_size, value->string_value);
            return strtol(version, NULL, 10) >= 8; /* Ampere */
        }
    }
    return false;
}

static int64_t find_memory_limit(const Devices *devices) {
    int64_t limit = devices->memory_limit; /* a GPU's plugin does not know what others hold */
    for (int i = 0; i < devices->own_count; i++) {
        PJRT_ARGS(Device_MemoryStats, stats, .device = devices->handles[i]);
        if (PJRT_CALL(devices->api, Device_MemoryStats, stats, NULL) && stats->bytes_limit_is_set &&
            stats->bytes_limit > 0 && (limit == 0 || stats->bytes_limit < limit)) {
            limit = stats->bytes_limit;
        }
    }
    const Chip *chip = chip_of_kind(devices->kind);
    return limit == 0 && chip ? chip->memory : limit;
}

static bool describe(Devices *devices, Error *error) {
    PJRT_ARGS(Device_GetDescription, get, .device = devices->handles[0]);
    if (!PJRT_CALL(devices->api, Device_GetDescription, get, error)) {
        return false;
    }
    PJRT_ARGS(DeviceDescription_Kind, kind, .device_description = get->device_description);
    if (!PJRT_CALL(devices->api, DeviceDescription_Kind, kind, error)) {
        return false;
    }
    snprintf(devices->kind, sizeof devices->kind, "%.*s", (int)kind->device_kind_size,
             kind->device_kind);
    devices->has_bf16 = devices->platform == PLATFORM_CUDA
                            ? gpu_has_bf16(devices->api, get->device_description)
                            : devices->platform == PLATFORM_TPU;
    devices->memory_limit = find_memory_limit(devices);
    return true;
}

static bool record_identity(Devices *devices, const char *plugin, Error *error) {
    static const char *const VARIABLES[] = {"XLA_FLAGS", "LIBTPU_INIT_ARGS"};
    PJRT_ARGS(Client_PlatformVersion, version, .client = devices->client);
    if (!PJRT_CALL(devices->api, Client_PlatformVersion, version, error)) {
        return false;
    }
    /* The CPU plugin's version is just "cpu", so its size has to tell builds apart. */
    struct stat file = {0};
    stat(plugin, &file);
    Bytes *identity = &devices->identity;
    bytes_printf(identity, "%s\n%.*s\nPJRT %d, %lld bytes\n", devices->kind,
                 (int)version->platform_version_size, version->platform_version,
                 devices->api->pjrt_api_version.minor_version, (long long)file.st_size);
    for (size_t i = 0; i < COUNT_OF(VARIABLES); i++) {
        const char *value = string_from_environment(VARIABLES[i]);
        bytes_printf(identity, "%s=%s\n", VARIABLES[i], value ? value : "");
    }
    if (devices->platform == PLATFORM_CPU) {
        hardware_describe_cpu(identity);
    }
    /* Hosts that share a home folder then never write one file, or load each other's programs. */
    if (devices->host_count > 1) {
        bytes_printf(identity, "host %d of %d\n", devices->host, devices->host_count);
    }
    return identity->failed ? FAIL_MEMORY(error) : true;
}

static bool start_client(Devices *devices, const char *plugin, int count, Error *error) {
    quiet_stderr_begin();
    devices->api = pjrt_load(plugin, error);
    devices->watch = devices->api ? watch_new(devices->api, error) : NULL;
    bool ok = devices->watch && client_create(devices, count, error);
    quiet_stderr_end(!ok);
    if (!ok && !devices->client && devices->platform == PLATFORM_TPU) {
        tpu_lock_explain(error);
    }
    return ok;
}

static bool choose_kernels(Devices *devices, Error *error) {
    return devices->platform != PLATFORM_CPU || !custom_call_register(devices->api) ||
           instructions_choose(&devices->kernels, error);
}

static bool start(Devices *devices, DeviceRequest request, Error *error) {
    devices->platform = choose_platform(request);
    int most = devices->platform == PLATFORM_TPU ? MAX_DEVICES : MAX_HOST_DEVICES;
    if (request.count > most) {
        return FAIL_INPUT(error, "--num_devices can be at most %d", most);
    }
    Path plugin;
    if (!locate_plugin(request, devices->platform, &plugin, error)) {
        return false;
    }
    return start_client(devices, plugin.text, request.count, error) &&
           client_take_devices(devices, request.count, error) && describe(devices, error) &&
           choose_kernels(devices, error) && record_identity(devices, plugin.text, error);
}

Devices *devices_open(DeviceRequest request, Error *error) {
    Devices *devices = calloc(1, sizeof *devices);
    if (devices ? start(devices, request, error) : FAIL_MEMORY(error)) {
        return devices;
    }
    if (devices && request.platform == PLATFORM_COUNT && !request.plugin &&
        devices->platform != PLATFORM_CPU) {
        error_prefix(error, "this machine has a %s (--device cpu would leave it unused), but: ",
                     platform_title(devices->platform));
    }
    devices_close(devices);
    return NULL;
}

void devices_close(Devices *devices) {
    if (!devices) {
        return;
    }
    /* Destroying a client waits for its devices. */
    if (devices->client && (watch_drain(devices->watch, NULL) || !watch_is_stuck(devices->watch))) {
        PJRT_ARGS(Client_Destroy, destroy, .client = devices->client);
        (void)PJRT_CALL(devices->api, Client_Destroy, destroy, NULL);
    }
    watch_free(devices->watch);
    scratch_release();
    bytes_free(&devices->identity);
    free(devices);
}

Platform devices_platform(const Devices *devices) {
    return devices->platform;
}

int devices_count(const Devices *devices) {
    return devices->count;
}

int devices_host(const Devices *devices) {
    return devices->host;
}

int devices_host_count(const Devices *devices) {
    return devices->host_count;
}

int devices_first_own(const Devices *devices) {
    return devices->first_own;
}

int devices_own_count(const Devices *devices) {
    return devices->own_count;
}

int64_t devices_memory_limit(const Devices *devices) {
    return devices->memory_limit;
}

const char *devices_kind(const Devices *devices) {
    return devices->kind;
}

double devices_busy_seconds(const Devices *devices) {
    return watch_busy_seconds(devices->watch);
}

bool devices_have_bf16(const Devices *devices) {
    return devices->has_bf16;
}

Instructions devices_kernels(const Devices *devices) {
    return devices->kernels;
}
