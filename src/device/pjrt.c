#include "device/pjrt.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PLUGINS = 16 };

bool pjrt_succeeded(const PJRT_Api *api, PJRT_Error *failure, Error *error) {
    if (!failure) {
        return true;
    }
    if (error) {
        PJRT_ARGS(Error_Message, text, .error = failure);
        api->PJRT_Error_Message(text);
        /* The cause is on the first line; pages of program text can follow. */
        const char *end = memchr(text->message, '\n', text->message_size);
        size_t size = end ? (size_t)(end - text->message) : text->message_size;
        PJRT_ARGS(Error_GetCode, code, .error = failure);
        bool is_full = PJRT_CALL(api, Error_GetCode, code, NULL) &&
                       code->code == PJRT_Error_Code_RESOURCE_EXHAUSTED;
        error_set(error, is_full ? ERROR_FULL : ERROR_RUN, "%.*s%s",
                  (int)(size < 1000 ? size : 1000), text->message,
                  is_full ? "; lower the per-device batch sizes, and raise "
                            "--gradient_accumulation_steps to keep the global batch"
                          : "");
    }
    PJRT_ARGS(Error_Destroy, destroy, .error = failure);
    api->PJRT_Error_Destroy(destroy);
    return false;
}

bool pjrt_missing(const char *function, Error *error) {
    return error && FAIL_RUN(error, "the plugin lacks %s; install a newer one", function);
}

void pjrt_forget(const PJRT_Api *api, PJRT_Event *event) {
    if (event) {
        PJRT_ARGS(Event_Destroy, destroy, .event = event);
        (void)PJRT_CALL(api, Event_Destroy, destroy, NULL);
    }
}

bool pjrt_await(const PJRT_Api *api, PJRT_Event *event, Error *error) {
    PJRT_ARGS(Event_Await, await, .event = event);
    bool ok = !event || PJRT_CALL(api, Event_Await, await, error);
    pjrt_forget(api, event);
    return ok;
}

bool pjrt_device_id(const PJRT_Api *api, PJRT_DeviceDescription *description, int *id,
                    Error *error) {
    PJRT_ARGS(DeviceDescription_Id, query, .device_description = description);
    bool ok = PJRT_CALL(api, DeviceDescription_Id, query, error);
    *id = query->id;
    return ok;
}

PJRT_Program pjrt_program(const Bytes *text) {
    return (PJRT_Program){.struct_size = PJRT_Program_STRUCT_SIZE,
                          .code = text->data,
                          .code_size = text->size,
                          .format = "mlir",
                          .format_size = strlen("mlir")};
}

static void put_varint(Bytes *proto, uint64_t value) {
    do {
        BYTES_PUSH(proto, uint8_t, (uint8_t)((value & 0x7F) | (value > 0x7F ? 0x80 : 0)));
        value >>= 7;
    } while (value);
}

static void put_integer(Bytes *proto, unsigned field, int64_t value) {
    put_varint(proto, field << 3);
    put_varint(proto, (uint64_t)value);
}

/* Frees `inner`. */
static void put_nested(Bytes *proto, unsigned field, Bytes *inner) {
    put_varint(proto, field << 3 | 2);
    put_varint(proto, inner->size);
    bytes_append(proto, inner->data, inner->size);
    proto->failed |= inner->failed;
    bytes_free(inner);
}

static void put_flag_off(Bytes *proto, const char *flag) {
    Bytes name = {0};
    bytes_printf(&name, "%s", flag);
    Bytes value = {0};
    put_integer(&value, 2, false); /* bool_field */
    Bytes entry = {0};
    put_nested(&entry, 1, &name);
    put_nested(&entry, 2, &value);
    put_nested(proto, 7, &entry); /* env_option_overrides */
}

void pjrt_compile_options(Platform platform, const int *ids, int count, Bytes *proto) {
    Bytes packed_ids = {0};
    for (int i = 0; i < count; i++) {
        put_varint(&packed_ids, (uint64_t)ids[i]);
    }
    Bytes computation = {0};
    put_nested(&computation, 1, &packed_ids); /* replica_device_ids */

    Bytes assignment = {0};
    put_integer(&assignment, 1, count);       /* replica_count */
    put_integer(&assignment, 2, 1);           /* computation_count */
    put_nested(&assignment, 3, &computation); /* computation_devices */

    Bytes build = {0};
    put_integer(&build, 1, -1);         /* device_ordinal: none */
    put_integer(&build, 4, count);      /* num_replicas */
    put_integer(&build, 5, 1);          /* num_partitions */
    put_nested(&build, 9, &assignment); /* device_assignment */

    put_nested(proto, 3, &build); /* executable_build_options */
    /* XNNPACK packs a large matrix once and keeps using that copy, though every update changes the
     * matrix in place. Gradients would be wrong from the second update on. */
    if (platform == PLATFORM_CPU) {
        put_flag_off(proto, "xla_cpu_use_xnnpack");
    }
}

static void prepare_environment(void) {
    /* Without this libtpu asks a cloud metadata server, again and again. Beside real chips that
     * is how it learns their topology. Any file may turn out to be libtpu. */
    if (!hardware_has_tpu()) {
        setenv("TPU_SKIP_MDS_QUERY", "1", 1);
    }
    /* Plugins log harmless but alarming lines as they start. A user's own settings win. */
    setenv("TF_CPP_MIN_LOG_LEVEL", "2", 0);
    setenv("GRPC_VERBOSITY", "ERROR", 0);
}

static const PJRT_Api *open_plugin(const char *path, Error *error) {
    prepare_environment();
    void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
    void *symbol = library ? dlsym(library, "GetPjrtApi") : NULL;
    if (!symbol) {
        error_set(error, ERROR_RUN, "cannot load a PJRT plugin: %s", dlerror());
        return NULL;
    }
    const PJRT_Api *(*get_api)(void) = NULL;
    memcpy(&get_api, &symbol, sizeof get_api); /* ISO C has no cast for this */
    const PJRT_Api *api = get_api();
    if (!api || api->pjrt_api_version.major_version != PJRT_API_MAJOR) {
        error_set(error, ERROR_RUN, "%s: the plugin speaks PJRT %d.%d, and packtrain %d.%d", path,
                  api ? api->pjrt_api_version.major_version : -1,
                  api ? api->pjrt_api_version.minor_version : -1, PJRT_API_MAJOR, PJRT_API_MINOR);
        return NULL;
    }
    return api;
}

const PJRT_Api *pjrt_load(const char *path, Error *error) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static const PJRT_Api *initialised[MAX_PLUGINS];

    pthread_mutex_lock(&lock);
    const PJRT_Api *api = open_plugin(path, error);
    size_t slot = 0;
    while (slot < MAX_PLUGINS - 1 && initialised[slot] && initialised[slot] != api) {
        slot++;
    }
    if (api && initialised[slot] != api) {
        PJRT_ARGS(Plugin_Initialize, start, .extension_start = NULL);
        if (PJRT_CALL(api, Plugin_Initialize, start, error)) {
            initialised[slot] = api;
        } else {
            error_prefix(error, "%s: ", path);
            api = NULL;
        }
    }
    pthread_mutex_unlock(&lock);
    return api;
}
