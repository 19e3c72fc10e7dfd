#include "device/pjrt.h"

#include <ctype.h>
#include <string.h>

/* Pages of program text can follow the cause of a failure. */
enum { MESSAGE_BYTES = 1000 };

/* A TPU has room for the addresses of only so many arguments, about 3,300 on a v3, and a tuple
 * counts as one. This is where JAX starts to use one. */
enum { MOST_UNTUPLED_ARGUMENTS = 2000 };

/* XLA turns the code into INTERNAL as it passes a failure on from one buffer to the next. */
static bool lacks_memory(const PJRT_Api *api, PJRT_Error *failure, const char *text, size_t size) {
    static const char *const SIGNS[] = {"Out of memory", "RESOURCE_EXHAUSTED",
                                        "CUDA_ERROR_OUT_OF_MEMORY"};
    PJRT_ARGS(Error_GetCode, code, .error = failure);
    bool lacks = PJRT_CALL(api, Error_GetCode, code, NULL) &&
                 code->code == PJRT_Error_Code_RESOURCE_EXHAUSTED;
    for (size_t i = 0; !lacks && i < COUNT_OF(SIGNS); i++) {
        lacks = memmem(text, size, SIGNS[i], strlen(SIGNS[i])) != NULL;
    }
    return lacks;
}

/* Returns the size of `line`, which has one space for each stretch of white space. */
static size_t join_lines(const char *text, size_t size, char line[MESSAGE_BYTES]) {
    size_t used = 0;
    for (size_t i = 0; i < size && used < MESSAGE_BYTES; i++) {
        if (!isspace((unsigned char)text[i])) {
            line[used++] = text[i];
        } else if (used > 0 && line[used - 1] != ' ') {
            line[used++] = ' ';
        }
    }
    return used - (used > 0 && line[used - 1] == ' ');
}

/* The cause may be on any line. But what follows a lack of memory lists allocations, whose sizes
 * must not be taken for the one that was refused. */
static void read_failure(const PJRT_Api *api, PJRT_Error *failure, Error *error) {
    PJRT_ARGS(Error_Message, text, .error = failure);
    api->PJRT_Error_Message(text);
    char line[MESSAGE_BYTES] = "";
    size_t size = join_lines(text->message, text->message_size, line);
    bool is_full = lacks_memory(api, failure, line, size);
    const char *gap = is_full ? memmem(text->message, text->message_size, "\n\n", 2) : NULL;
    if (gap) {
        size = join_lines(text->message, (size_t)(gap - text->message), line);
    }
    error_set(error, is_full ? ERROR_FULL : ERROR_RUN, "%.*s", (int)size, line);
}

bool pjrt_succeeded(const PJRT_Api *api, PJRT_Error *failure, Error *error) {
    if (!failure) {
        return true;
    }
    if (error) {
        read_failure(api, failure, error);
    }
    PJRT_ARGS(Error_Destroy, destroy, .error = failure);
    api->PJRT_Error_Destroy(destroy);
    return false;
}

bool pjrt_missing(const PJRT_Api *api, const char *function, Error *error) {
    return error &&
           FAIL_RUN(error,
                    "the plugin speaks PJRT %d.%d and lacks %s, which packtrain needs of "
                    "PJRT %d.%d; install a newer one with `packtrain setup`",
                    api->pjrt_api_version.major_version, api->pjrt_api_version.minor_version,
                    function, PJRT_API_MAJOR, PJRT_API_MINOR);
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

/* The fields of an OptionOverrideProto. */
typedef enum { FLAG_BOOL = 2, FLAG_INTEGER = 3 } FlagType;

static void put_flag_off(Bytes *proto, const char *flag, FlagType type) {
    Bytes name = {0};
    bytes_printf(&name, "%s", flag);
    Bytes value = {0};
    put_integer(&value, type, 0);
    Bytes entry = {0};
    put_nested(&entry, 1, &name);
    put_nested(&entry, 2, &value);
    put_nested(proto, 7, &entry); /* env_option_overrides */
}

void pjrt_compile_options(CompileOptions options, Bytes *proto) {
    int count = options.count;
    Bytes packed_ids = {0};
    for (int i = 0; i < count; i++) {
        put_varint(&packed_ids, (uint64_t)options.ids[i]);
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

    /* The plugin makes the tuple, so the text and the launches stay as they are. */
    if (options.platform == PLATFORM_TPU && options.argument_count > MOST_UNTUPLED_ARGUMENTS) {
        put_integer(proto, 2, true); /* parameter_is_tupled_arguments */
    }
    put_nested(proto, 3, &build); /* executable_build_options */
    /* XNNPACK packs a large matrix once and keeps using that copy, though every update changes the
     * matrix in place. Gradients would be wrong from the second update on. */
    if (options.platform == PLATFORM_CPU) {
        put_flag_off(proto, "xla_cpu_use_xnnpack", FLAG_BOOL);
    }
    /* Autotuning times kernels. Older plugins fail at it without a GPU, rather than skip it. */
    if (options.platform == PLATFORM_CUDA && options.is_compile_only) {
        put_flag_off(proto, "xla_gpu_autotune_level", FLAG_INTEGER);
    }
}
