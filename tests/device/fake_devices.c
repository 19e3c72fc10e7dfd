#include "fake_devices.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"

enum { HANG_SECONDS = 300 };

static void apply(const char *settings, bool sets) {
    char words[256];
    char *rest = NULL;
    snprintf(words, sizeof words, "%s", settings);
    for (char *word = strtok_r(words, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        const char *equals = strchr(word, '=');
        require(equals);
        char name[64];
        snprintf(name, sizeof name, "FAKE_TPU_%.*s", (int)(equals - word), word);
        require((sets ? setenv(name, equals + 1, 1) : unsetenv(name)) == 0);
    }
}

Devices *try_fake(const char *settings, const char *slice, int count, Error *error) {
    setenv("XDG_CACHE_HOME", scratch_path("cache"), 1);
    setenv("FAKE_TPU_REPORT", scratch_path("report.json"), 1);
    if (slice) {
        assert_ok(folder_create(scratch_path(slice), 0700, error), *error);
        setenv("FAKE_TPU_FOLDER", scratch_path(slice), 1);
    }
    apply(settings, true);
    Devices *devices = devices_open(
        (DeviceRequest){.platform = PLATFORM_TPU, .plugin = FAKE_TPU, .count = count}, error);
    apply(settings, false);
    return devices;
}

Devices *open_fake(const char *settings) {
    Error error;
    Devices *devices = try_fake(settings, NULL, 0, &error);
    assert_ok(devices, error);
    return devices;
}

void close_fake(Devices *devices) {
    Error error;
    Bytes report = {0};
    unlink(scratch_path("report.json"));
    devices_close(devices);
    assert_ok(file_read(scratch_path("report.json"), 1024, &report, &error), error);
    assert_contains(bytes_text(&report), "\"live_objects\": 0,");
    bytes_free(&report);
}

Program *try_summing(const Devices *devices, Shape shape, Error *error) {
    Graph *graph = graph_new(devices_count(devices), error);
    Tensor x = graph_input(graph, shape);
    graph_output_in_place(tensor_add(x, tensor_sum_replicas(x)), x);
    ProgramSource source = source_of(graph);
    Program *program = program_compile(devices, &source, (Listener){0}, error);
    bytes_free(&source.text);
    graph_free(graph);
    return program;
}

pid_t child_start(void (*body)(int argument), int argument) {
    (void)scratch_path(""); /* so that children share the folder, and this process removes it */
    pid_t child = fork();
    require(child >= 0);
    if (child == 0) {
        setenv("CMOCKA_TEST_ABORT", "1", 1); /* or it would go on with the next test */
        alarm(HANG_SECONDS);
        body(argument);
        _exit(0);
    }
    return child;
}

bool child_succeeds(pid_t child) {
    int status = 0;
    return waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == 0;
}
