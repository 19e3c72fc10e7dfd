#include "device/program.h"

#include <malloc.h>
#include <stdlib.h>

#include "device/cache.h"
#include "device/client.h"
#include "device/measure.h"
#include "device/scratch.h"

struct Program {
    const Devices *devices;
    PJRT_LoadedExecutable *executable;
    size_t argument_count;
    size_t result_count;
    int device_at[MAX_HOST_DEVICES]; /* the executable takes its arguments in an order of its own */
};

struct Launch {
    const Devices *devices;
    Wait *wait;
};

static void destroy_executable(const PJRT_Api *api, PJRT_LoadedExecutable *executable) {
    PJRT_ARGS(LoadedExecutable_Destroy, destroy, .executable = executable);
    (void)PJRT_CALL(api, LoadedExecutable_Destroy, destroy, NULL);
}

static void release_view(const PJRT_Api *api, PJRT_Executable *view) {
    PJRT_ARGS(Executable_Destroy, destroy, .executable = view);
    (void)PJRT_CALL(api, Executable_Destroy, destroy, NULL);
}

static bool find_device_order(Program *program, Error *error) {
    const Devices *devices = program->devices;
    PJRT_ARGS(LoadedExecutable_AddressableDevices, query, .executable = program->executable);
    if (!PJRT_CALL(devices->api, LoadedExecutable_AddressableDevices, query, error)) {
        return false;
    }
    bool same = query->num_addressable_devices == (size_t)devices->own_count;
    for (int place = 0; same && place < devices->own_count; place++) {
        int device = 0;
        while (device < devices->own_count &&
               devices->handles[device] != query->addressable_devices[place]) {
            device++;
        }
        program->device_at[place] = device;
        same = device < devices->own_count;
    }
    return same || FAIL_RUN(error, "the plugin placed a program on other devices than asked for");
}

/* Takes over the executable. */
static Program *adopt(const Devices *devices, const ProgramSource *source,
                      PJRT_LoadedExecutable *executable, Error *error) {
    Program *program = calloc(1, sizeof *program);
    if (program) {
        *program =
            (Program){devices, executable, source->argument_count, source->result_count, {0}};
    }
    if (program ? find_device_order(program, error) : FAIL_MEMORY(error)) {
        return program;
    }
    destroy_executable(devices->api, executable);
    free(program);
    return NULL;
}

static Bytes compile_options(const Devices *devices, const ProgramSource *source) {
    Bytes proto = {0};
    pjrt_compile_options((CompileOptions){.platform = devices->platform,
                                          .ids = devices->ids,
                                          .count = devices->count,
                                          .argument_count = source->argument_count},
                         &proto);
    return proto;
}

static bool cache_key(const Devices *devices, const ProgramSource *source, Digest *key,
                      Error *error) {
    Bytes options = compile_options(devices, source);
    Hash hash = hash_start(HASH_SHA256);
    hash_add(&hash, devices->identity.data, devices->identity.size);
    hash_add(&hash, options.data, options.size);
    hash_add(&hash, source->text.data, source->text.size);
    bool ok = hash_finish(&hash, key, error) && (!options.failed || FAIL_MEMORY(error));
    bytes_free(&options);
    return ok;
}

Program *program_load_cached(const Devices *devices, const ProgramSource *source) {
    Error ignored;
    Digest key;
    CacheEntry entry;
    if (!cache_key(devices, source, &key, &ignored) || !cache_open(&key, &entry)) {
        return NULL;
    }
    PJRT_ARGS(Executable_DeserializeAndLoad, load, .client = devices->client,
              .serialized_executable = entry.data, .serialized_executable_size = entry.size);
    bool loaded = PJRT_CALL(devices->api, Executable_DeserializeAndLoad, load, NULL);
    cache_close(&entry);
    return loaded ? adopt(devices, source, load->loaded_executable, &ignored) : NULL;
}

static bool store(const Program *program, const ProgramSource *source, Error *error) {
    const PJRT_Api *api = program->devices->api;
    Digest key;
    PJRT_ARGS(LoadedExecutable_GetExecutable, get, .loaded_executable = program->executable);
    if (!cache_key(program->devices, source, &key, error) ||
        !PJRT_CALL(api, LoadedExecutable_GetExecutable, get, error)) {
        return false;
    }
    PJRT_ARGS(Executable_Serialize, serial, .executable = get->executable);
    bool ok = PJRT_CALL(api, Executable_Serialize, serial, error);
    if (ok) {
        ok = cache_store(&key, serial->serialized_bytes, serial->serialized_bytes_size, error);
        serial->serialized_executable_deleter(serial->serialized_executable);
    }
    release_view(api, get->executable);
    return ok;
}

Program *program_compile(const Devices *devices, const ProgramSource *source, Listener listener,
                         Error *error) {
    scratch_release();
    Bytes options = compile_options(devices, source);
    PJRT_Program text = pjrt_program(&source->text);
    PJRT_ARGS(Client_Compile, compile, .client = devices->client, .program = &text,
              .compile_options = options.data, .compile_options_size = options.size);
    bool ok = options.failed ? FAIL_MEMORY(error)
                             : PJRT_CALL(devices->api, Client_Compile, compile, error);
    bytes_free(&options);
    if (!ok) {
        error_prefix(error, "cannot compile for the %s: ", platform_title(devices->platform));
        return NULL;
    }
    Program *program = adopt(devices, source, compile->executable, error);
    Error failure;
    if (program && !store(program, source, &failure)) {
        event_warning(listener, "the next run will compile again: %s", failure.message);
    }
    malloc_trim(0); /* the compiler leaves hundreds of megabytes of freed memory behind */
    return program;
}

int64_t program_refused_peak(const Error *error) {
    return error->kind == ERROR_FULL ? cost_refused_peak(error->message) : 0;
}

bool program_cost(const Program *program, ProgramCost *cost, Error *error) {
    const PJRT_Api *api = program->devices->api;
    PJRT_ARGS(LoadedExecutable_GetExecutable, get, .loaded_executable = program->executable);
    if (!PJRT_CALL(api, LoadedExecutable_GetExecutable, get, error)) {
        return false;
    }
    bool with_cycles = program->devices->platform == PLATFORM_TPU;
    bool ok = cost_measure(api, get->executable, with_cycles, cost, error);
    release_view(api, get->executable);
    return ok;
}

void program_free(Program *program) {
    if (program && !watch_is_stuck(program->devices->watch)) {
        destroy_executable(program->devices->api, program->executable);
    }
    free(program);
}

/* `table` has room for every device's arguments and results. */
static bool execute(const Program *program, Array *const *arguments, Array **results,
                    PJRT_Buffer **table, Wait *wait, Error *error) {
    const Devices *devices = program->devices;
    PJRT_Buffer *const *argument_lists[MAX_HOST_DEVICES];
    PJRT_Buffer **result_lists[MAX_HOST_DEVICES];
    for (int place = 0; place < devices->own_count; place++) {
        argument_lists[place] = table;
        for (size_t i = 0; i < program->argument_count; i++) {
            *table++ = arguments[i]->buffers[program->device_at[place]];
        }
        result_lists[place] = table;
        table += program->result_count;
    }
    PJRT_Event *events[MAX_HOST_DEVICES] = {0};
    /* The number lets a TPU notice hosts that have fallen out of step. */
    PJRT_PADDED(PJRT_ExecuteOptions, options, .launch_id = watch_next_launch(devices->watch));
    PJRT_ARGS(LoadedExecutable_Execute, run, .executable = program->executable, .options = options,
              .argument_lists = argument_lists, .num_devices = (size_t)devices->own_count,
              .num_args = program->argument_count, .output_lists = result_lists,
              .device_complete_events = events);
    if (!watch_check(devices->watch, error) ||
        !PJRT_CALL(devices->api, LoadedExecutable_Execute, run, error)) {
        error_prefix(error, "the %s failed: ", platform_title(devices->platform));
        return false;
    }
    for (int place = 0; place < devices->own_count; place++) {
        for (size_t i = 0; i < program->result_count; i++) {
            results[i]->buffers[program->device_at[place]] = result_lists[place][i];
        }
        wait_add(wait, events[place]);
    }
    return true;
}

Launch *program_start(const Program *program, Array *const *arguments, Array **results,
                      Error *error) {
    size_t per_device = program->argument_count + program->result_count;
    PJRT_Buffer **table = calloc((size_t)program->devices->own_count * per_device, sizeof *table);
    Launch *launch = calloc(1, sizeof *launch);
    Wait *wait = wait_new(program->devices->watch, true, error);
    bool ok = (table && launch && wait) || FAIL_MEMORY(error);
    for (size_t i = 0; i < program->result_count; i++) {
        results[i] = ok ? array_new(program->devices, error) : NULL;
        ok = results[i] != NULL;
    }
    if (ok && execute(program, arguments, results, table, wait, error)) {
        *launch = (Launch){program->devices, wait};
    } else {
        wait_finish(wait, NULL);
        arrays_free(results, program->result_count);
        free(launch);
        launch = NULL;
    }
    free(table);
    return launch;
}

bool launch_finish(Launch *launch, Error *error) {
    bool ok = !launch || wait_finish(launch->wait, error);
    if (!ok && error) {
        error_prefix(error, "the %s failed: ", platform_title(launch->devices->platform));
    }
    free(launch);
    return ok;
}
