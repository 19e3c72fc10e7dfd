/* The client, its devices and their memory. */
#include <string.h>

#include "base/strings.h"
#include "fake/fake.h"

enum { SHUFFLE = 101 }; /* a prime above any count of devices */

static const char *platform(void) {
    const char *name = string_from_environment("FAKE_TPU_PLATFORM");
    return name ? name : "tpu";
}

static bool is_named(const PJRT_NamedValue *option, const char *name) {
    return option->name_size == strlen(name) && memcmp(option->name, name, strlen(name)) == 0;
}

static PJRT_Error *check_options(const PJRT_Client_Create_Args *args) {
    static const struct {
        const char *platform;
        const char *name;
        PJRT_NamedValue_Type type;
    } KNOWN[] = {
        {"tpu", "max_inflight_computations", PJRT_NamedValue_kInt64},
        {"cuda", "memory_fraction", PJRT_NamedValue_kFloat},
        {"cuda", "preallocate", PJRT_NamedValue_kBool},
        {"cuda", "visible_devices", PJRT_NamedValue_kInt64List},
    };
    for (size_t i = 0; i < args->num_options; i++) {
        const PJRT_NamedValue *option = &args->create_options[i];
        bool is_known = false;
        for (size_t k = 0; k < COUNT_OF(KNOWN); k++) {
            is_known |= string_equal(platform(), KNOWN[k].platform) &&
                        is_named(option, KNOWN[k].name) && option->type == KNOWN[k].type;
        }
        if (settings_number("FAKE_TPU_NO_OPTIONS", 0) || !is_known) {
            return INVALID("Unexpected option name passed to PJRT_Client_Create: %.*s",
                           (int)option->name_size, option->name);
        }
    }
    return NULL;
}

static void take_gpu_options(const PJRT_Client_Create_Args *args, PJRT_Client *client) {
    double fraction = 0.75;
    bool preallocates = true;
    for (size_t i = 0; i < args->num_options; i++) {
        const PJRT_NamedValue *option = &args->create_options[i];
        fraction = is_named(option, "memory_fraction") ? option->float_value : fraction;
        preallocates = is_named(option, "preallocate") ? option->bool_value : preallocates;
    }
    client->settings.memory = (int64_t)(fraction * (double)client->settings.memory);
    client->preallocated_bytes = preallocates ? client->settings.memory : 0;
}

static void release(void *object) {
    PJRT_Client *client = object;
    devices_close(client->calculator);
    hosts_leave(&client->hosts);
}

PJRT_Error *fake_Client_Create(PJRT_Client_Create_Args *args) {
    const char *refusal = string_from_environment("FAKE_TPU_REFUSAL");
    PJRT_Error *failure =
        refusal ? failure_new(PJRT_Error_Code_UNKNOWN, "%s", refusal) : check_options(args);
    if (failure) {
        return failure;
    }
    Error error;
    PJRT_Client *client = object_new(sizeof *client, release);
    const Settings *settings = &client->settings;
    client->hosts.presence = -1;
    if (!settings_read(&client->settings, &error) ||
        !hosts_join(&client->hosts, settings, &error)) {
        object_drop(client);
        return failure_of(&error);
    }
    if (string_equal(platform(), "cuda")) {
        take_gpu_options(args, client);
    }
    for (int i = 0; i < settings->devices; i++) {
        client->devices[i] = (PJRT_Device){{201 - 2 * i, i % settings->hosts}, client, 0};
        client->listed[i] =
            &client->devices[((i + 1) * SHUFFLE + settings->host) % settings->devices];
    }
    client->queue = queue_new();
    args->client = client;
    return NULL;
}

void client_report(const PJRT_Client *client, bool hangs) {
    Error ignored; /* the test misses the file */
    Bytes text = {0};
    bytes_printf(&text,
                 "{\"launches\": %lld, \"live_buffers\": %lld, \"peak_buffers\": %lld, "
                 "\"peak_bytes\": %lld, \"preallocated_bytes\": %lld, "
                 "\"live_objects\": %zu, \"hangs\": %s}\n",
                 (long long)client->launches, (long long)client->live_buffers,
                 (long long)client->peak_buffers, (long long)client->peak_bytes,
                 (long long)client->preallocated_bytes, object_live_count() - 1,
                 hangs ? "true" : "false");
    if (client->settings.report.text[0]) {
        (void)file_write(client->settings.report.text, text.data, text.size, &ignored);
    }
    bytes_free(&text);
}

PJRT_Error *fake_Client_Destroy(PJRT_Client_Destroy_Args *args) {
    queue_free(args->client->queue);
    client_report(args->client, false);
    object_drop(args->client);
    return NULL;
}

PJRT_Error *fake_Client_PlatformName(PJRT_Client_PlatformName_Args *args) {
    args->platform_name = platform();
    args->platform_name_size = strlen(args->platform_name);
    return NULL;
}

PJRT_Error *fake_Client_PlatformVersion(PJRT_Client_PlatformVersion_Args *args) {
    args->platform_version = "PJRT C API\nFake TPU"; /* libtpu's has several lines too */
    args->platform_version_size = strlen(args->platform_version);
    return NULL;
}

PJRT_Error *fake_Client_ProcessIndex(PJRT_Client_ProcessIndex_Args *args) {
    args->process_index = args->client->settings.host;
    return NULL;
}

PJRT_Error *fake_Client_Devices(PJRT_Client_Devices_Args *args) {
    args->devices = args->client->listed;
    args->num_devices = (size_t)args->client->settings.devices;
    return NULL;
}

PJRT_Error *fake_Device_GetDescription(PJRT_Device_GetDescription_Args *args) {
    args->device_description = &args->device->description;
    return NULL;
}

PJRT_Error *fake_DeviceDescription_Id(PJRT_DeviceDescription_Id_Args *args) {
    args->id = args->device_description->id;
    return NULL;
}

PJRT_Error *fake_DeviceDescription_ProcessIndex(PJRT_DeviceDescription_ProcessIndex_Args *args) {
    args->process_index = args->device_description->host;
    return NULL;
}

PJRT_Error *fake_DeviceDescription_Kind(PJRT_DeviceDescription_Kind_Args *args) {
    args->device_kind = "TPU v5 lite";
    args->device_kind_size = strlen(args->device_kind);
    return NULL;
}

bool device_is_own(const PJRT_Device *device) {
    return device->description.host == device->client->settings.host;
}

PJRT_Error *fake_Device_MemoryStats(PJRT_Device_MemoryStats_Args *args) {
    if (!device_is_own(args->device)) {
        return INVALID("MemoryStats is only supported for addressable devices");
    }
    args->bytes_in_use = args->device->bytes_in_use;
    args->bytes_limit = args->device->client->settings.memory;
    args->bytes_limit_is_set = args->bytes_limit > 0;
    return NULL;
}

PJRT_Error *device_exhausted(const PJRT_Device *device, int64_t bytes) {
    int64_t left = device->client->settings.memory - device->bytes_in_use;
    return failure_new(PJRT_Error_Code_RESOURCE_EXHAUSTED,
                       "Error allocating device buffer: Attempting to allocate %lldB. That was not "
                       "possible. There are %lldB free.; (0x0x0_HBM0)",
                       (long long)bytes, (long long)(left > 0 ? left : 0));
}

PJRT_Error *device_check_room(const PJRT_Device *device, int64_t bytes) {
    int64_t memory = device->client->settings.memory;
    return memory > 0 && device->bytes_in_use + bytes > memory ? device_exhausted(device, bytes)
                                                               : NULL;
}
