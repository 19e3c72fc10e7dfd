#include "device/hardware.h"

#include <dlfcn.h>
#include <glob.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/strings.h"

static const struct {
    const char *name;
    const char *title;
    const char *file;
    const char *in_python; /* a pattern under site-packages */
    const char *advice;
} PLATFORMS[PLATFORM_COUNT] = {
    [PLATFORM_TPU] = {"tpu", "TPU", "libtpu.so", "libtpu", "run `pip install libtpu`"},
    [PLATFORM_CUDA] = {"cuda", "GPU", "xla_cuda_plugin.so", "jax_plugins/xla_cuda1[0-9]",
                       "run `pip install 'jax-cuda12-plugin[with-cuda]'`"},
    [PLATFORM_CPU] = {"cpu", "CPU", "xla_cpu_pjrt.so", "xla_plugins/xla_cpu_pjrt",
                      "run `make`, which fetches it"},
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

static unsigned long read_pci_number(const char *folder, const char *name) {
    Path path;
    Error ignored;
    FILE *file =
        path_format(&path, &ignored, "%s/%s", folder, name) ? fopen(path.text, "re") : NULL;
    char text[32] = "";
    bool read = file && fgets(text, sizeof text, file);
    if (file) {
        fclose(file);
    }
    return read ? strtoul(text, NULL, 16) : 0;
}

bool hardware_has_tpu(void) {
    enum { GOOGLE = 0x1ae0 }; /* also the vendor of cloud disks and network cards */
    static const unsigned long CHIPS[] = {0x0027, 0x0056, 0x005e, 0x0062, 0x0063, 0x006f, 0x0076};
    bool found = false;
    glob_t folders = {0};
    glob("/sys/bus/pci/devices/*", 0, NULL, &folders);
    for (size_t i = 0; i < folders.gl_pathc; i++) {
        if (read_pci_number(folders.gl_pathv[i], "vendor") == GOOGLE) {
            unsigned long device = read_pci_number(folders.gl_pathv[i], "device");
            for (size_t chip = 0; chip < COUNT_OF(CHIPS); chip++) {
                found |= device == CHIPS[chip];
            }
        }
    }
    globfree(&folders);
    return found;
}

static bool has_gpu(void) {
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    if (visible && (visible[0] == '\0' || string_equal(visible, "-1"))) {
        return false;
    }
    /* Under WSL, /dev/dxg is there for any make of GPU. */
    return access("/dev/nvidiactl", F_OK) == 0 ||
           (access("/dev/dxg", F_OK) == 0 && path_is_file("/usr/lib/wsl/lib/libcuda.so.1"));
}

bool hardware_has(Platform platform) {
    return platform == PLATFORM_TPU ? hardware_has_tpu() : platform == PLATFORM_CPU || has_gpu();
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

/* The build keeps plugins beside the library, so that its folder can be moved. */
static bool find_beside_library(const char *file, Path *path) {
    Dl_info library;
    Error ignored;
    if (dladdr(PLATFORMS, &library) && library.dli_fname) {
        int folder_size = (int)(path_name(library.dli_fname) - library.dli_fname);
        if (path_format(path, &ignored, "%.*splugins/%s", folder_size, library.dli_fname, file) &&
            path_is_file(path->text)) {
            return true;
        }
    }
    return path_format(path, &ignored, "%s/%s", PACKTRAIN_PLUGIN_DIR, file) &&
           path_is_file(path->text);
}

static bool find_in_python(Platform platform, Path *path) {
    const char *const prefixes[] = {string_from_environment("VIRTUAL_ENV"),
                                    string_from_environment("CONDA_PREFIX"), "~/.local",
                                    "/usr/local", "/usr"};
    bool found = false;
    for (size_t i = 0; !found && i < COUNT_OF(prefixes); i++) {
        Error ignored;
        glob_t matches = {0};
        found = prefixes[i] &&
                path_format(path, &ignored, "%s/lib/python3*/*-packages/%s/%s", prefixes[i],
                            PLATFORMS[platform].in_python, PLATFORMS[platform].file) &&
                glob(path->text, GLOB_TILDE, NULL, &matches) == 0 &&
                path_format(path, &ignored, "%s", matches.gl_pathv[matches.gl_pathc - 1]);
        globfree(&matches);
    }
    return found;
}

bool hardware_find_plugin(Platform platform, Path *path, Error *error) {
    const char *chosen = string_from_environment("TPU_LIBRARY_PATH");
    if (platform == PLATFORM_TPU && chosen && path_is_file(chosen)) {
        return path_format(path, error, "%s", chosen);
    }
    if (find_beside_library(PLATFORMS[platform].file, path) || find_in_python(platform, path)) {
        return true;
    }
    return FAIL_RUN(error, "cannot find the %s plugin %s; %s, or name the file with --plugin",
                    PLATFORMS[platform].title, PLATFORMS[platform].file,
                    PLATFORMS[platform].advice);
}
