#include "device/hardware.h"

#include <sched.h>
#include <stdlib.h>

#include "base/strings.h"
#include "device/cuda_driver.h"
#include "device/machine.h"
#include "device/plugins.h"

enum { OLDEST_CUDA = 12 };

static const struct {
    const char *name;
    const char *title;
} PLATFORMS[PLATFORM_COUNT] = {
    [PLATFORM_TPU] = {"tpu", "TPU"},
    [PLATFORM_CUDA] = {"cuda", "GPU"},
    [PLATFORM_CPU] = {"cpu", "CPU"},
};

const char *platform_name(Platform platform) {
    return PLATFORMS[platform].name;
}

const char *platform_title(Platform platform) {
    return PLATFORMS[platform].title;
}

Platform platform_named(const char *name) {
    Platform platform = 0;
    while (platform < PLATFORM_COUNT && !string_equal(name, PLATFORMS[platform].name)) {
        platform++;
    }
    return platform;
}

bool hardware_has_tpu(void) {
    return machine_tpu("").are_known;
}

bool hardware_has(Platform platform) {
    if (platform == PLATFORM_CUDA) {
        Gpus gpus = machine_gpus();
        return gpus.count > 0 && !gpus.hidden;
    }
    return platform == PLATFORM_CPU || machine_tpu(machine_root()).count > 0;
}

static bool hides_a_gpu(void) {
    Gpus gpus = machine_gpus();
    return gpus.count > 0 && gpus.hidden;
}

static bool check_gpu_driver(Error *error) {
    int version = cuda_driver_version();
    if (!machine_gpus().has_driver || version == 0) {
        return FAIL_RUN(error,
                        "NVIDIA's driver %s; install it until `nvidia-smi` works, and in a "
                        "container give access to the GPU, as with `docker run --gpus all`",
                        machine_gpus().has_driver ? "library libcuda.so.1 does not load"
                                                  : "is not loaded");
    }
    return version / 1000 >= OLDEST_CUDA ||
           FAIL_RUN(error,
                    "NVIDIA's driver runs CUDA up to %d.%d, and the plugins need %d; update it to "
                    "525 or newer",
                    version / 1000, version % 1000 / 10, OLDEST_CUDA);
}

bool hardware_check(Platform platform, Error *error) {
    if (platform == PLATFORM_CUDA && hides_a_gpu()) {
        return FAIL_RUN(error, "this machine has no GPU that CUDA_VISIBLE_DEVICES lets it use; "
                               "unset that variable, or add --device cpu");
    }
    if (!hardware_has(platform)) {
        return FAIL_RUN(error,
                        "this machine has no %s; use a machine or notebook runtime that has one, "
                        "or add --device cpu",
                        platform_title(platform));
    }
    return platform != PLATFORM_CUDA || check_gpu_driver(error);
}

Reason hardware_passed_over(Platform chosen) {
    if (chosen != PLATFORM_CPU) {
        return chosen == PLATFORM_TPU ? (Reason){""} : (Reason){"this machine has no TPU"};
    }
    return hides_a_gpu()
               ? (Reason){"this machine has no TPU, and CUDA_VISIBLE_DEVICES hides its GPU"}
               : (Reason){"this machine has no TPU or GPU"};
}

void hardware_describe_cpu(Bytes *description) {
    cpu_set_t usable;
    if (sched_getaffinity(0, sizeof usable, &usable) == 0) {
        bytes_printf(description, "%d cores\n", CPU_COUNT(&usable));
    }
    FILE *file = fopen("/proc/cpuinfo", "re");
    if (!file) {
        return;
    }
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, file) > 1) { /* an empty line ends the first core */
        if (string_starts_with(line, "model") || string_starts_with(line, "flags") ||
            string_starts_with(line, "Features") || string_starts_with(line, "CPU part")) {
            bytes_printf(description, "%s", line);
        }
    }
    free(line);
    fclose(file);
}

static bool fail_to_find(Platform platform, Error *error) {
    error_set(error, ERROR_RUN,
              "cannot find the %s plugin %s; run `packtrain setup %s`, or name the file with "
              "--plugin",
              platform_title(platform), plugin_file_name(platform), platform_name(platform));
    const char *named = string_from_environment("TPU_LIBRARY_PATH");
    if (platform == PLATFORM_TPU && named) {
        error_prefix(error, "TPU_LIBRARY_PATH is %s, which is no file, and packtrain ", named);
    }
    return false;
}

bool hardware_find_plugin(Platform platform, Path *path, Error *error) {
    int driver = platform == PLATFORM_CUDA && hardware_has(platform) ? cuda_driver_version() : 0;
    Bytes list = {0};
    plugins_list(platform, &list);
    const PluginFile *files = BYTES_ITEMS(&list, PluginFile);
    const PluginFile *best = NULL;
    for (size_t i = 0; i < BYTES_COUNT(&list, PluginFile); i++) {
        bool runs = driver == 0 || files[i].cuda <= driver / 1000;
        if (runs && (!best || (files[i].has_libraries && !best->has_libraries))) {
            best = &files[i];
        }
    }
    bool ok = best != NULL;
    if (ok) {
        *path = best->path;
    } else if (list.size > 0) {
        ok = FAIL_RUN(error,
                      "%s is for CUDA %d, and NVIDIA's driver runs CUDA up to %d.%d; run "
                      "`packtrain setup cuda`, or update the driver",
                      files->path.text, files->cuda, driver / 1000, driver % 1000 / 10);
    } else {
        ok = list.failed ? FAIL_MEMORY(error) : fail_to_find(platform, error);
    }
    bytes_free(&list);
    return ok;
}
