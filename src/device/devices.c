#include "device/devices.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/strings.h"
#include "device/client.h"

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
    if (!hardware_has(platform)) {
        return FAIL_RUN(error,
                        "this machine has no %s; use a machine or notebook runtime that has one, "
                        "or add --device cpu",
                        platform_title(platform));
    }
    return hardware_find_plugin(platform, path, error);
}

/* A plugin refuses options that it does not know, so each platform gets only its own. */
static bool create_client(Devices *devices, int count, Error *error) {
    PJRT_NamedValue cpu_count = {.struct_size = PJRT_NamedValue_STRUCT_SIZE,
                                 .name = "cpu_device_count",
                                 .name_size = strlen("cpu_device_count"),
                                 .type = PJRT_NamedValue_kInt64,
                                 .int64_value = count > 0 ? count : 1,
                                 .value_size = 1};
    PJRT_ARGS(Client_Create, create, .create_options = &cpu_count,
              .num_options = devices->platform == PLATFORM_CPU ? 1 : 0);
    if (!PJRT_CALL(devices->api, Client_Create, create, error)) {
        error_prefix(error, "the %s does not start: ", platform_title(devices->platform));
        return false;
    }
    devices->client = create->client;
    PJRT_ARGS(Client_PlatformName, query, .client = devices->client);
    if (!PJRT_CALL(devices->api, Client_PlatformName, query, error)) {
        return false;
    }
    const char *expected = platform_name(devices->platform);
    if (query->platform_name_size != strlen(expected) ||
        memcmp(query->platform_name, expected, strlen(expected)) != 0) {
        return FAIL_RUN(error, "the plugin is for %.*s, not %s; check --plugin and --device",
                        (int)query->platform_name_size, query->platform_name, expected);
    }
    return true;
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

static bool describe_device(Devices *devices, int index, Error *error) {
    PJRT_ARGS(Device_GetDescription, get, .device = devices->handles[index]);
    if (!PJRT_CALL(devices->api, Device_GetDescription, get, error) ||
        !pjrt_device_id(devices->api, get->device_description, &devices->ids[index], error)) {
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
    return true;
}

static bool take_devices(Devices *devices, int count, Error *error) {
    PJRT_ARGS(Client_AddressableDevices, local, .client = devices->client);
    PJRT_ARGS(Client_Devices, all, .client = devices->client);
    if (!PJRT_CALL(devices->api, Client_AddressableDevices, local, error) ||
        !PJRT_CALL(devices->api, Client_Devices, all, error)) {
        return false;
    }
    size_t found = local->num_addressable_devices;
    if (all->num_devices != found) {
        return FAIL_RUN(error, "this host is one of several in a slice; use a single host");
    }
    if (found == 0 || (size_t)count > found) {
        return FAIL_RUN(error, "found %zu %s devices and needed %d; lower --num_devices", found,
                        platform_title(devices->platform), count > 0 ? count : 1);
    }
    devices->count = count > 0 ? count : (int)(found < MAX_DEVICES ? found : MAX_DEVICES);
    for (int i = 0; i < devices->count; i++) {
        devices->handles[i] = local->addressable_devices[i];
        if (!describe_device(devices, i, error)) {
            return false;
        }
    }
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
    return identity->failed ? FAIL_MEMORY(error) : true;
}

static bool start(Devices *devices, DeviceRequest request, Error *error) {
    if (request.count > MAX_DEVICES) {
        return FAIL_INPUT(error, "--num_devices can be at most %d", MAX_DEVICES);
    }
    devices->platform = choose_platform(request);
    Path plugin;
    if (!locate_plugin(request, devices->platform, &plugin, error)) {
        return false;
    }
    devices->api = pjrt_load(plugin.text, error);
    return devices->api && create_client(devices, request.count, error) &&
           take_devices(devices, request.count, error) &&
           record_identity(devices, plugin.text, error);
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
    if (devices->client) {
        PJRT_ARGS(Client_Destroy, destroy, .client = devices->client);
        (void)PJRT_CALL(devices->api, Client_Destroy, destroy, NULL);
    }
    bytes_free(&devices->identity);
    free(devices);
}

Platform devices_platform(const Devices *devices) {
    return devices->platform;
}

int devices_count(const Devices *devices) {
    return devices->count;
}

const char *devices_kind(const Devices *devices) {
    return devices->kind;
}

bool devices_have_bf16(const Devices *devices) {
    return devices->has_bf16;
}
