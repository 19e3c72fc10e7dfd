#include "device/client.h"

#include <stdlib.h>
#include <string.h>

#include "device/gpu_memory.h"

enum { MAX_OPTIONS = 3 };

typedef struct {
    PJRT_NamedValue values[MAX_OPTIONS];
    size_t count;
    int64_t ordinals[MAX_HOST_DEVICES];
} ClientOptions;

static PJRT_NamedValue *add_option(ClientOptions *options, const char *name,
                                   PJRT_NamedValue_Type type, size_t size) {
    PJRT_NamedValue *value = &options->values[options->count++];
    *value = (PJRT_NamedValue){.struct_size = PJRT_NamedValue_STRUCT_SIZE,
                               .name = name,
                               .name_size = strlen(name),
                               .type = type,
                               .value_size = size};
    return value;
}

/* A plugin refuses options that it does not know, so each platform gets only its own. */
static void choose_options(Platform platform, int count, GpuMemory memory, ClientOptions *options) {
    if (platform == PLATFORM_CPU) {
        /* One device with every core is faster than one for each, and takes less memory. */
        add_option(options, "cpu_device_count", PJRT_NamedValue_kInt64, 1)->int64_value =
            count > 0 ? count : 1;
    } else if (platform == PLATFORM_TPU) {
        /* So that queueing a program does not block while another runs. */
        add_option(options, "max_inflight_computations", PJRT_NamedValue_kInt64, 1)->int64_value =
            32;
    } else {
        add_option(options, "memory_fraction", PJRT_NamedValue_kFloat, 1)->float_value =
            memory.fraction;
        add_option(options, "preallocate", PJRT_NamedValue_kBool, 1)->bool_value =
            memory.preallocates;
        for (int i = 0; i < count; i++) {
            options->ordinals[i] = i;
        }
        if (count > 0) { /* or it would take the memory of the unused GPUs too */
            add_option(options, "visible_devices", PJRT_NamedValue_kInt64List, (size_t)count)
                ->int64_array_value = options->ordinals;
        }
    }
}

static bool check_platform(const Devices *devices, Error *error) {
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

static bool names_an_option(const Error *error, const ClientOptions *options) {
    bool found = false;
    for (size_t i = 0; i < options->count; i++) {
        found = found || strstr(error->message, options->values[i].name);
    }
    return found;
}

bool client_create(Devices *devices, int count, Error *error) {
    GpuMemory memory = {0};
    if (devices->platform == PLATFORM_CUDA && !gpu_memory_choose(count, &memory, error)) {
        return false;
    }
    devices->memory_limit = memory.limit;
    ClientOptions options = {0};
    choose_options(devices->platform, count, memory, &options);
    PJRT_ARGS(Client_Create, create, .create_options = options.values,
              .num_options = options.count);
    bool ok = PJRT_CALL(devices->api, Client_Create, create, error);
    if (!ok && names_an_option(error, &options)) { /* this version may work without them */
        create->num_options = 0;
        ok = PJRT_CALL(devices->api, Client_Create, create, error);
    }
    if (!ok) {
        error_prefix(error, "the %s does not start: ", platform_title(devices->platform));
        return false;
    }
    devices->client = create->client;
    return check_platform(devices, error);
}

typedef struct {
    PJRT_Device *handle;
    int process;
    int id;
} Member;

static bool identify(const PJRT_Api *api, PJRT_Device *handle, Member *member, Error *error) {
    PJRT_ARGS(Device_GetDescription, get, .device = handle);
    if (!PJRT_CALL(api, Device_GetDescription, get, error)) {
        return false;
    }
    PJRT_ARGS(DeviceDescription_ProcessIndex, owner, .device_description = get->device_description);
    if (!PJRT_CALL(api, DeviceDescription_ProcessIndex, owner, error)) {
        return false;
    }
    *member = (Member){.handle = handle, .process = owner->process_index};
    return pjrt_device_id(api, get->device_description, &member->id, error);
}

static int by_process_and_id(const void *left, const void *right) {
    const Member *a = left;
    const Member *b = right;
    return a->process != b->process ? (a->process > b->process) - (a->process < b->process)
                                    : (a->id > b->id) - (a->id < b->id);
}

static bool choose_count(Devices *devices, const Member *members, size_t found, int wanted,
                         Error *error) {
    const char *title = platform_title(devices->platform);
    if (found == 0 || (size_t)wanted > found) {
        return FAIL_RUN(error, "found %zu %s devices and needed %d; lower --num_devices", found,
                        title, wanted > 0 ? wanted : 1);
    }
    bool is_slice = members[0].process != members[found - 1].process;
    if (is_slice && wanted > 0 && (size_t)wanted < found) {
        return FAIL_INPUT(error,
                          "this host is part of a slice of %zu %s devices, which only run "
                          "together; leave out --num_devices",
                          found, title);
    }
    if (is_slice && found > MAX_DEVICES) {
        return FAIL_RUN(error, "this slice has %zu %s devices; use one of at most %d", found, title,
                        MAX_DEVICES);
    }
    size_t most = is_slice ? MAX_DEVICES : MAX_HOST_DEVICES;
    devices->count = wanted > 0 ? wanted : (int)(found < most ? found : most);
    return true;
}

static bool number_replicas(Devices *devices, const Member *members, Error *error) {
    PJRT_ARGS(Client_ProcessIndex, own, .client = devices->client);
    if (!PJRT_CALL(devices->api, Client_ProcessIndex, own, error)) {
        return false;
    }
    for (int i = 0; i < devices->count; i++) {
        devices->ids[i] = members[i].id;
        devices->host_count += i == 0 || members[i].process != members[i - 1].process;
        if (members[i].process != own->process_index) {
            continue;
        }
        if (devices->own_count == MAX_HOST_DEVICES) {
            return FAIL_RUN(error, "one host can drive at most %d devices; lower --num_devices",
                            MAX_HOST_DEVICES);
        }
        devices->host = devices->host_count - 1;
        devices->first_own = i - devices->own_count;
        devices->handles[devices->own_count++] = members[i].handle;
    }
    return devices->own_count > 0 ||
           FAIL_RUN(error, "none of the %d %s devices belongs to this host", devices->count,
                    platform_title(devices->platform));
}

/* The plugin's list may be in another order on each host, and ids need not follow hosts. */
bool client_take_devices(Devices *devices, int count, Error *error) {
    PJRT_ARGS(Client_Devices, all, .client = devices->client);
    if (!PJRT_CALL(devices->api, Client_Devices, all, error)) {
        return false;
    }
    Member *members = calloc(all->num_devices + 1, sizeof *members);
    bool ok = members || FAIL_MEMORY(error);
    for (size_t i = 0; ok && i < all->num_devices; i++) {
        ok = identify(devices->api, all->devices[i], &members[i], error);
    }
    if (ok) {
        qsort(members, all->num_devices, sizeof *members, by_process_and_id);
    }
    ok = ok && choose_count(devices, members, all->num_devices, count, error) &&
         number_replicas(devices, members, error);
    free(members);
    return ok;
}
