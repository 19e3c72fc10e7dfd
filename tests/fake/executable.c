/* Compiling. The serialized form is just the options and the text, as the CPU's program has a place
 * of its own in the compile cache. */
#include <string.h>

#include "fake/fake.h"

struct PJRT_SerializedExecutable {
    Bytes bytes; /* the size of the options, the options, and the text */
};

static void release(void *object) {
    PJRT_Executable *executable = object;
    program_free(executable->program);
    signature_free(&executable->signature);
    bytes_free(&executable->source.text);
    bytes_free(&executable->options);
}

static bool place_replicas(PJRT_Executable *executable, Error *error) {
    PJRT_Client *client = executable->client;
    const Signature *signature = &executable->signature;
    bool taken[MAX_HOST_DEVICES] = {0};
    for (int replica = signature->replicas; replica-- > 0;) {
        int i = 0;
        while (i < client->settings.devices &&
               client->devices[i].description.id != signature->ids[replica]) {
            i++;
        }
        if (i == client->settings.devices || taken[i]) {
            return FAIL_INPUT(error, "No free device with id %d", signature->ids[replica]);
        }
        taken[i] = true;
        executable->device_of[replica] = &client->devices[i];
        if (device_is_own(&client->devices[i])) {
            executable->places[executable->place_count++] = &client->devices[i];
        }
    }
    return client->settings.hosts == 1 || signature->replicas == client->settings.devices ||
           FAIL_INPUT(error, "a program must run on all devices of the slice");
}

static int64_t count_bytes(const Bytes *operands, bool only_donated) {
    size_t bytes = 0;
    for (size_t i = 0; i < BYTES_COUNT(operands, Operand); i++) {
        Operand operand = BYTES_ITEMS(operands, Operand)[i];
        bytes += operand.donated || !only_donated ? shape_bytes(operand.shape) : 0;
    }
    return (int64_t)bytes;
}

static bool build(PJRT_Executable *executable, Error *error) {
    PJRT_Client *client = executable->client;
    const Signature *signature = &executable->signature;
    ProgramSource *source = &executable->source;
    source->argument_count = BYTES_COUNT(&signature->arguments, Operand);
    source->result_count = BYTES_COUNT(&signature->results, Operand);
    if (client->settings.hollow) {
        ProgramCost *cost = &executable->cost;
        cost->arguments = count_bytes(&signature->arguments, false);
        cost->donated = count_bytes(&signature->arguments, true);
        cost->results = count_bytes(&signature->results, false);
        cost->peak = cost->arguments - cost->donated + cost->results;
        return true;
    }
    if (!client->calculator) {
        client->calculator = devices_open(
            (DeviceRequest){.platform = PLATFORM_CPU, .count = signature->replicas}, error);
    }
    if (!client->calculator) {
        return false;
    }
    if (devices_count(client->calculator) != signature->replicas) {
        return FAIL_RUN(error, "the fake needs the same number of replicas in all programs");
    }
    executable->program = program_load_cached(client->calculator, source);
    if (!executable->program) {
        executable->program = program_compile(client->calculator, source, (Listener){0}, error);
    }
    return executable->program && program_cost(executable->program, &executable->cost, error);
}

static bool prepare(PJRT_Executable *executable, Error *error) {
    const Bytes *text = &executable->source.text;
    Hash hash = hash_start(HASH_SHA256);
    hash_add(&hash, executable->options.data, executable->options.size);
    hash_add(&hash, text->data, text->size);
    return hash_finish(&hash, &executable->digest, error) &&
           signature_read(&executable->signature, bytes_text(text), &executable->options, error) &&
           place_replicas(executable, error) && build(executable, error);
}

typedef struct {
    char text[32];
} SizeText;

/* As libtpu writes sizes, such as "9.32G". */
static SizeText size_text(int64_t bytes) {
    double size = (double)bytes;
    const char *unit = "BKMGT";
    while (size >= 1024 && unit[1]) {
        size /= 1024;
        unit++;
    }
    SizeText result;
    snprintf(result.text, sizeof result.text, "%.*f%c", *unit == 'B' ? 0 : 2, size, *unit);
    return result;
}

static PJRT_Error *check_fit(const PJRT_Executable *executable) {
    PJRT_Client *client = executable->client;
    int64_t peak = executable->cost.peak;
    int64_t memory = settings_inject(&client->settings, FAULT_COMPILE_FULL, ++client->compiles)
                         ? peak / 2 + 1
                         : client->settings.memory;
    if (memory == 0 || peak <= memory) {
        return NULL;
    }
    return failure_new(PJRT_Error_Code_RESOURCE_EXHAUSTED,
                       "XLA:TPU compile permanent error. Ran out of memory in memory space hbm. "
                       "Used %s of %s hbm. Exceeded hbm capacity by %s.\n\n"
                       "Total hbm usage >= %s:\n    reserved 0B\n\n"
                       "Largest program allocations in hbm:\n",
                       size_text(peak).text, size_text(memory).text, size_text(peak - memory).text,
                       size_text(peak).text);
}

static PJRT_Error *load(PJRT_Client *client, const char *options, size_t options_size,
                        const char *text, size_t text_size, PJRT_LoadedExecutable **loaded) {
    PJRT_Executable *executable = object_new(sizeof *executable, release);
    executable->client = client;
    bytes_append(&executable->options, options, options_size);
    bytes_append(&executable->source.text, text, text_size);
    Error error;
    PJRT_Error *failure = prepare(executable, &error) ? check_fit(executable) : failure_of(&error);
    if (failure) {
        object_drop(executable);
        return failure;
    }
    *loaded = object_new(sizeof **loaded, NULL);
    (*loaded)->executable = executable;
    return NULL;
}

PJRT_Error *fake_Client_Compile(PJRT_Client_Compile_Args *args) {
    return load(args->client, args->compile_options, args->compile_options_size,
                args->program->code, args->program->code_size, &args->executable);
}

PJRT_Error *fake_Executable_DeserializeAndLoad(PJRT_Executable_DeserializeAndLoad_Args *args) {
    size_t options_size = 0;
    if (args->serialized_executable_size < sizeof options_size) {
        return INVALID("not a serialized executable");
    }
    memcpy(&options_size, args->serialized_executable, sizeof options_size);
    const char *options = args->serialized_executable + sizeof options_size;
    size_t size = args->serialized_executable_size - sizeof options_size;
    return options_size > size ? INVALID("not a serialized executable")
                               : load(args->client, options, options_size, options + options_size,
                                      size - options_size, &args->loaded_executable);
}

static void delete_serialized(PJRT_SerializedExecutable *serialized) {
    bytes_free(&serialized->bytes);
    object_drop(serialized);
}

PJRT_Error *fake_Executable_Serialize(PJRT_Executable_Serialize_Args *args) {
    const PJRT_Executable *executable = args->executable;
    args->serialized_executable = object_new(sizeof *args->serialized_executable, NULL);
    args->serialized_executable_deleter = delete_serialized;
    Bytes *bytes = &args->serialized_executable->bytes;
    BYTES_PUSH(bytes, size_t, executable->options.size);
    bytes_append(bytes, executable->options.data, executable->options.size);
    bytes_append(bytes, executable->source.text.data, executable->source.text.size);
    args->serialized_bytes = bytes->data;
    args->serialized_bytes_size = bytes->size;
    return NULL;
}

PJRT_Error *
fake_Executable_GetCompiledMemoryStats(PJRT_Executable_GetCompiledMemoryStats_Args *args) {
    ProgramCost cost = args->executable->cost;
    args->argument_size_in_bytes = cost.arguments;
    args->alias_size_in_bytes = cost.donated;
    args->output_size_in_bytes = cost.results;
    args->temp_size_in_bytes = cost.temporaries;
    args->generated_code_size_in_bytes = cost.code;
    args->peak_memory_in_bytes = cost.peak;
    return NULL;
}

PJRT_Error *fake_Executable_Destroy(PJRT_Executable_Destroy_Args *args) {
    object_drop(args->executable);
    return NULL;
}

PJRT_Error *fake_LoadedExecutable_Destroy(PJRT_LoadedExecutable_Destroy_Args *args) {
    object_drop(args->executable->executable);
    object_drop(args->executable);
    return NULL;
}

PJRT_Error *fake_LoadedExecutable_GetExecutable(PJRT_LoadedExecutable_GetExecutable_Args *args) {
    args->executable = object_keep(args->loaded_executable->executable);
    return NULL;
}

PJRT_Error *
fake_LoadedExecutable_AddressableDevices(PJRT_LoadedExecutable_AddressableDevices_Args *args) {
    args->addressable_devices = args->executable->executable->places;
    args->num_addressable_devices = args->executable->executable->place_count;
    return NULL;
}
