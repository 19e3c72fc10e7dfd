#include "device/inventory.h"

#include <gnu/libc-version.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/strings.h"
#include "device/client.h"
#include "device/cuda_driver.h"
#include "device/machine.h"
#include "device/plugins.h"

#define GIB(bytes) ((double)(bytes) / (1 << 30))

static void describe_host(Bytes *text) {
    struct utsname system = {0};
    uname(&system);
    cpu_set_t usable;
    int cores = sched_getaffinity(0, sizeof usable, &usable) == 0 ? CPU_COUNT(&usable) : 0;
    bytes_printf(text, "  System: %s %s, glibc %s\n", system.sysname, system.release,
                 gnu_get_libc_version());
    bytes_printf(text, "  CPU: %s, %d cores, %.1f GiB of memory\n", system.machine, cores,
                 GIB(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)));
}

static void describe_tpu(Bytes *text) {
    TpuChips chips = machine_tpu(machine_root());
    if (chips.count == 0) {
        bytes_printf(text, "  TPU: none\n");
        return;
    }
    bytes_printf(text, "  TPU: %d %s %s\n", chips.count, chips.generation,
                 chips.count == 1 ? "chip" : "chips");
    /* From v5e on, libtpu starts and stops much more slowly without them. */
    Line pages = machine_line(machine_root(), "sys/kernel/mm/transparent_hugepage/enabled");
    if (pages.text[0]) {
        bytes_printf(text, "  Transparent huge pages: %s\n", pages.text);
    }
}

static void describe_gpus(Bytes *text) {
    Gpus gpus = machine_gpus();
    if (gpus.count == 0) {
        bytes_printf(text, "  GPU: none\n");
        return;
    }
    bytes_printf(text, "  GPU: %d x %s", gpus.count,
                 gpus.model.text[0] ? gpus.model.text : "NVIDIA");
    int cuda = cuda_driver_version();
    if (!gpus.has_driver || cuda == 0) {
        bytes_printf(text, ", %s", gpus.has_driver ? "no libcuda.so.1" : "no driver");
    } else {
        bytes_printf(text, ", driver %s%sfor CUDA %d.%d", gpus.driver.text,
                     gpus.driver.text[0] ? " " : "", cuda / 1000, cuda % 1000 / 10);
    }
    bytes_printf(text, "%s\n", gpus.hidden ? ", hidden by CUDA_VISIBLE_DEVICES" : "");
}

static void append_printable(Bytes *text, const char *value) {
    char printable[PATH_MAX];
    string_printable(printable, sizeof printable, value);
    bytes_printf(text, "%s", printable);
}

static void describe_environment(Bytes *text) {
    static const char *const NAMES[] = {"TPU_LIBRARY_PATH",
                                        "TPU_ACCELERATOR_TYPE",
                                        "TPU_VISIBLE_CHIPS",
                                        "TPU_PROCESS_BOUNDS",
                                        "TPU_CHIPS_PER_PROCESS_BOUNDS",
                                        "TPU_PROCESS_ADDRESSES",
                                        "TPU_WORKER_ID",
                                        "TPU_WORKER_HOSTNAMES",
                                        "TPU_SKIP_MDS_QUERY",
                                        "LIBTPU_INIT_ARGS",
                                        "ALLOW_MULTIPLE_LIBTPU_LOAD",
                                        "CUDA_VISIBLE_DEVICES",
                                        "XLA_FLAGS",
                                        "XLA_CLIENT_MEM_FRACTION",
                                        "XLA_PYTHON_CLIENT_MEM_FRACTION",
                                        "XLA_PYTHON_CLIENT_PREALLOCATE",
                                        "PACKTRAIN_SYSTEM_ROOT"};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        const char *value = getenv(NAMES[i]);
        if (value) {
            bytes_printf(text, "  %s=", NAMES[i]);
            append_printable(text, value);
            bytes_printf(text, "\n");
        }
    }
}

static void describe_plugins(Platform platform, Bytes *text) {
    Bytes list = {0};
    plugins_list(platform, &list);
    for (size_t i = 0; i < BYTES_COUNT(&list, PluginFile); i++) {
        const PluginFile *file = &BYTES_ITEMS(&list, PluginFile)[i];
        bytes_printf(text, "  %s: ", platform_name(platform));
        append_printable(text, file->path.text);
        if (file->package[0]) {
            bytes_printf(text, " (");
            append_printable(text, file->package);
            bytes_printf(text, "%s)",
                         file->cuda && !file->has_libraries ? ", without NVIDIA's wheels" : "");
        }
        bytes_printf(text, "\n");
    }
    if (list.size == 0) {
        bytes_printf(text, "  %s: none\n", platform_name(platform));
    }
    text->failed |= list.failed;
    bytes_free(&list);
}

void inventory_machine(Bytes *text) {
    bytes_printf(text, "packtrain %s, built for PJRT %d.%d\n\nHardware\n", PACKTRAIN_VERSION,
                 PJRT_API_MAJOR, PJRT_API_MINOR);
    describe_host(text);
    describe_tpu(text);
    describe_gpus(text);
    describe_environment(text);
    bytes_printf(text, "\nPlugins, in the order of the search\n");
    for (Platform platform = 0; platform < PLATFORM_COUNT; platform++) {
        describe_plugins(platform, text);
    }
}

static void describe_if_loaded(const char *path, Bytes *text) {
    int major = 0;
    int minor = 0;
    if (pjrt_loaded_version(path, &major, &minor)) {
        bytes_printf(text, "  Plugin: ");
        append_printable(text, path);
        bytes_printf(text, ", PJRT %d.%d\n", major, minor);
    }
}

void inventory_loaded(const char *named, Bytes *text) {
    Error ignored;
    Path path;
    if (named && path_format(&path, &ignored, "%s%s", strchr(named, '/') ? "" : "./", named)) {
        describe_if_loaded(path.text, text);
    }
    for (Platform platform = 0; !named && platform < PLATFORM_COUNT; platform++) {
        if (hardware_find_plugin(platform, &path, &ignored)) {
            describe_if_loaded(path.text, text);
        }
    }
}

static void describe_build(const Devices *devices, Bytes *text) {
    PJRT_ARGS(Client_PlatformVersion, query, .client = devices->client);
    if (!PJRT_CALL(devices->api, Client_PlatformVersion, query, NULL)) {
        return;
    }
    char version[256];
    snprintf(version, sizeof version, "%.*s", (int)query->platform_version_size,
             query->platform_version);
    for (char *end = strchr(version, '\n'); end; end = strchr(end, '\n')) {
        *end = ' ';
    }
    bytes_printf(text, "  Its version: ");
    append_printable(text, version);
    bytes_printf(text, "\n");
}

void inventory_devices(const Devices *devices, Bytes *text) {
    describe_build(devices, text);
    bytes_printf(text, "  %d x ", devices->count);
    append_printable(text, devices->kind);
    if (devices->memory_limit > 0) {
        bytes_printf(text, ", %.2f GiB each", GIB(devices->memory_limit));
    }
    bytes_printf(text, ", %s bf16\n  Host %d of %d, with the device ids",
                 devices->has_bf16 ? "with" : "without", devices->host, devices->host_count);
    for (int i = 0; i < devices->own_count; i++) {
        bytes_printf(text, " %d", devices->ids[devices->first_own + i]);
    }
    bytes_printf(text, "\n");
}
