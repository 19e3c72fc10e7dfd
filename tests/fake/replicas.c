/* Running all replicas of a launch on the CPU plugin, with the arguments of all hosts. */
#include <stdlib.h>
#include <string.h>

#include "fake/fake.h"

/* A host's message is this, then for each argument the data of each of its replicas in turn. */
typedef struct {
    int launch_id;
    Digest program;
} Heading;

static size_t place_of(const PJRT_Executable *executable, int replica) {
    size_t place = 0;
    while (executable->places[place] != executable->device_of[replica]) {
        place++;
    }
    return place;
}

static void write_data(const PJRT_Executable *executable, PJRT_Buffer *const *arguments,
                       Bytes *message) {
    size_t count = executable->source.argument_count;
    for (size_t i = 0; i < count; i++) {
        for (int replica = 0; replica < executable->signature.replicas; replica++) {
            if (device_is_own(executable->device_of[replica])) {
                const PJRT_Buffer *buffer = arguments[place_of(executable, replica) * count + i];
                bytes_append(message, buffer->data, shape_bytes(buffer->shape));
            }
        }
    }
}

static bool check_heading(const Bytes *message, int host, const Heading *own, Error *error) {
    Heading other = {0};
    memcpy(&other, message->data, sizeof other);
    if (other.launch_id != own->launch_id) {
        return FAIL_RUN(error, "host %d is at launch %d, and this one at %d", host, other.launch_id,
                        own->launch_id);
    }
    return strcmp(other.program.hex, own->program.hex) == 0 ||
           FAIL_RUN(error, "host %d started another program in launch %d", host, own->launch_id);
}

static bool feed(const PJRT_Executable *executable, const Bytes *messages, Array **arrays,
                 Error *error) {
    const Signature *signature = &executable->signature;
    size_t consumed[MAX_HOST_DEVICES] = {0}; /* of each host's data */
    bool ok = true;
    for (size_t i = 0; ok && i < executable->source.argument_count; i++) {
        Shape shape = BYTES_ITEMS(&signature->arguments, Operand)[i].shape;
        size_t size = shape_bytes(shape);
        char *parts = allocate((size_t)signature->replicas, size);
        for (int replica = 0; replica < signature->replicas; replica++) {
            int host = executable->device_of[replica]->description.host;
            memcpy(parts + (size_t)replica * size,
                   messages[host].data + sizeof(Heading) + consumed[host], size);
            consumed[host] += size;
        }
        arrays[i] = array_distribute(executable->client->calculator, shape, parts, error);
        ok = arrays[i] != NULL;
        free(parts);
    }
    return ok;
}

static bool collect(const PJRT_Executable *executable, Array *const *arrays,
                    PJRT_Buffer *const *results, Error *error) {
    size_t count = executable->source.result_count;
    bool ok = true;
    for (int replica = 0; replica < executable->signature.replicas; replica++) {
        for (size_t i = 0; ok && device_is_own(executable->device_of[replica]) && i < count; i++) {
            PJRT_Buffer *buffer = results[place_of(executable, replica) * count + i];
            buffer->data = allocate(1, shape_bytes(buffer->shape));
            ok = array_read(arrays[i], replica, buffer->shape, buffer->data, error);
        }
    }
    return ok;
}

static bool calculate(const PJRT_Executable *executable, const Bytes *messages,
                      PJRT_Buffer *const *results, Error *error) {
    const ProgramSource *source = &executable->source;
    Array **arrays = allocate(source->argument_count + source->result_count, sizeof *arrays);
    Array **outputs = arrays + source->argument_count;
    Launch *launch = feed(executable, messages, arrays, error)
                         ? program_start(executable->program, arrays, outputs, error)
                         : NULL;
    bool ok =
        launch && launch_finish(launch, error) && collect(executable, outputs, results, error);
    arrays_free(arrays, source->argument_count + source->result_count);
    free(arrays);
    return ok;
}

bool replicas_run(const PJRT_Executable *executable, int launch_id, PJRT_Buffer *const *arguments,
                  PJRT_Buffer *const *results, Error *error) {
    PJRT_Client *client = executable->client;
    const Settings *settings = &client->settings;
    Bytes messages[MAX_HOST_DEVICES] = {0};
    Bytes *own = &messages[settings->host];
    Heading heading = {launch_id, executable->digest};
    bytes_append(own, &heading, sizeof heading);
    if (!settings->hollow) {
        write_data(executable, arguments, own);
    }
    bool ok = own->failed ? FAIL_MEMORY(error) : hosts_exchange(&client->hosts, messages, error);
    for (int host = 0; ok && host < settings->hosts; host++) {
        ok = check_heading(&messages[host], host, &heading, error);
    }
    ok = ok && (settings->hollow || calculate(executable, messages, results, error));
    for (int host = 0; host < settings->hosts; host++) {
        bytes_free(&messages[host]);
    }
    return ok;
}
