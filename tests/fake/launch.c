/* Checking and queueing a launch, and the ways in which it can end. */
#include <stdlib.h>
#include <unistd.h>

#include "fake/fake.h"

/* So that the caller is already waiting, in whichever way it does, when one replica fails. */
enum { FAILURE_DELAY_MICROSECONDS = 100000 };

typedef struct {
    PJRT_Executable *executable;
    int id;
    int64_t number;
    PJRT_Buffer **arguments; /* [place][argument] */
    PJRT_Buffer **results;   /* [place][result] */
    PJRT_Event *events[MAX_HOST_DEVICES];
    PJRT_Error *failures[MAX_HOST_DEVICES];
} Run;

static PJRT_Error *check_arguments(const PJRT_Executable *executable, size_t place,
                                   PJRT_Buffer *const *buffers) {
    const Operand *operands = BYTES_ITEMS(&executable->signature.arguments, Operand);
    size_t count = executable->source.argument_count;
    for (size_t i = 0; i < count; i++) {
        if (buffers[i]->gone) {
            return INVALID("argument %zu has been deleted or donated", i);
        }
        if (buffers[i]->device != executable->places[place]) {
            return INVALID("argument %zu is on device %d instead of %d", i,
                           buffers[i]->device->description.id,
                           executable->places[place]->description.id);
        }
        if (buffers[i]->shape.dtype != operands[i].shape.dtype ||
            !dims_equal(buffers[i]->shape.dims, operands[i].shape.dims)) {
            return INVALID("argument %zu has another shape or type than the program's", i);
        }
        for (size_t other = 0; operands[i].donated && other < count; other++) {
            if (other != i && buffers[other] == buffers[i]) {
                return INVALID("argument %zu is donated, and used again as %zu", i, other);
            }
        }
    }
    return NULL;
}

static int64_t extra_bytes(const PJRT_Executable *executable) {
    return executable->cost.peak - executable->cost.arguments;
}

static PJRT_Error *check_launch(const PJRT_LoadedExecutable_Execute_Args *args) {
    const PJRT_Executable *executable = args->executable->executable;
    const PJRT_Client *client = executable->client;
    if (args->num_devices != executable->place_count ||
        args->num_args != executable->source.argument_count) {
        return INVALID("got %zu arguments on %zu devices instead of %zu on %zu", args->num_args,
                       args->num_devices, executable->source.argument_count,
                       executable->place_count);
    }
    if (settings_inject(&client->settings, FAULT_LAUNCH_FULL, client->launches + 1)) {
        return device_exhausted(executable->places[0], extra_bytes(executable));
    }
    PJRT_Error *failure = NULL;
    for (size_t place = 0; !failure && place < executable->place_count; place++) {
        failure = check_arguments(executable, place, args->argument_lists[place]);
        if (!failure) {
            failure = device_check_room(executable->places[place], extra_bytes(executable));
        }
    }
    return failure;
}

static PJRT_Error *injected_failure(const Run *run, size_t place) {
    const PJRT_Executable *executable = run->executable;
    const Settings *settings = &executable->client->settings;
    if (settings_inject(settings, FAULT_LAUNCH_FULL_LATE, run->number)) {
        return device_exhausted(executable->places[place], extra_bytes(executable));
    }
    bool is_last = place + 1 == executable->place_count;
    if (settings_inject(settings, FAULT_LAUNCH_LATE, run->number) ||
        (is_last && settings_inject(settings, FAULT_REPLICA, run->number))) {
        return failure_new(PJRT_Error_Code_INTERNAL, "Core halted unexpectedly in launch %lld",
                           (long long)run->number);
    }
    return NULL;
}

/* A replica also fails with the failure of any of its arguments. */
static size_t count_failed(Run *run) {
    size_t count = run->executable->source.argument_count;
    size_t failed = 0;
    for (size_t place = 0; place < run->executable->place_count; place++) {
        for (size_t i = 0; i < count; i++) {
            PJRT_Error *inherited = event_failure(run->arguments[place * count + i]->ready);
            if (inherited) {
                object_drop(run->failures[place]);
                run->failures[place] = object_keep(inherited);
                break;
            }
        }
        failed += run->failures[place] != NULL;
    }
    return failed;
}

static _Noreturn void hang(Run *run) {
    client_report(run->executable->client, true);
    usleep(FAILURE_DELAY_MICROSECONDS);
    for (size_t place = 0; place < run->executable->place_count; place++) {
        if (run->failures[place]) {
            event_set(run->events[place], run->failures[place]);
        }
    }
    for (;;) {
        pause();
    }
}

static void drop_all(PJRT_Buffer **buffers, size_t count) {
    for (size_t i = 0; i < count; i++) {
        object_drop(buffers[i]);
    }
    free(buffers);
}

static void run_launch(void *context) {
    Run *run = context;
    PJRT_Executable *executable = run->executable;
    size_t places = executable->place_count;
    size_t failed = count_failed(run);
    if ((failed > 0 && failed < places) ||
        settings_inject(&executable->client->settings, FAULT_HANG, run->number)) {
        hang(run);
    }
    Error error;
    bool broke =
        failed == 0 && !replicas_run(executable, run->id, run->arguments, run->results, &error);
    drop_all(run->arguments, places * executable->source.argument_count);
    drop_all(run->results, places * executable->source.result_count);
    object_drop(executable);
    for (size_t place = 0; place < places; place++) {
        event_set(run->events[place], broke ? failure_of(&error) : run->failures[place]);
        object_drop(run->events[place]);
    }
    free(run);
}

static void take_place(Run *run, const PJRT_LoadedExecutable_Execute_Args *args, size_t place) {
    const PJRT_Executable *executable = run->executable;
    const Operand *arguments = BYTES_ITEMS(&executable->signature.arguments, Operand);
    const Operand *results = BYTES_ITEMS(&executable->signature.results, Operand);
    run->failures[place] = injected_failure(run, place);
    run->events[place] = event_new(executable->client->queue);
    if (args->device_complete_events) {
        args->device_complete_events[place] = object_keep(run->events[place]);
    }
    for (size_t i = 0; i < args->num_args; i++) {
        PJRT_Buffer *buffer = args->argument_lists[place][i];
        run->arguments[place * args->num_args + i] = object_keep(buffer);
        if (arguments[i].donated) {
            buffer_give_up(buffer);
        }
    }
    for (size_t i = 0, count = executable->source.result_count; i < count; i++) {
        args->output_lists[place][i] =
            buffer_new(executable->places[place], results[i].shape, run->events[place]);
        run->results[place * count + i] = object_keep(args->output_lists[place][i]);
    }
}

PJRT_Error *fake_LoadedExecutable_Execute(PJRT_LoadedExecutable_Execute_Args *args) {
    PJRT_Error *failure = check_launch(args);
    if (failure) {
        return failure;
    }
    PJRT_Executable *executable = args->executable->executable;
    size_t places = executable->place_count;
    Run *run = allocate(1, sizeof *run);
    run->executable = object_keep(executable);
    run->id = args->options->launch_id;
    run->number = ++executable->client->launches;
    run->arguments = allocate(places * args->num_args, sizeof *run->arguments);
    run->results = allocate(places * executable->source.result_count, sizeof *run->results);
    for (size_t place = 0; place < places; place++) {
        take_place(run, args, place);
    }
    queue_add(executable->client->queue, run_launch, run);
    return NULL;
}
