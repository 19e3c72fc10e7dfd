/* Opening a plugin, and checking that we can talk to it. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/strings.h"
#include "device/machine.h"
#include "device/pjrt.h"
#include "device/plugins.h"
#include "device/quiet_stderr.h"
#include "device/scratch.h"

/* In earlier versions, functions still moved within the table. libtpu 0.0.17 has 0.69. */
enum { OLDEST_MINOR = 40, MAX_PLUGINS = 16 };

static void prepare_environment(void) {
    /* Without this libtpu asks a cloud metadata server, again and again. Beside real chips that
     * is how it learns their topology. Any file may turn out to be libtpu. */
    if (!hardware_has_tpu()) {
        setenv("TPU_SKIP_MDS_QUERY", "1", 1);
    }
    /* Plugins also log after their start. A user's own settings win. */
    if (!quiet_stderr_is_disabled()) {
        setenv("TF_CPP_MIN_LOG_LEVEL", "2", 0);
        setenv("GRPC_VERBOSITY", "ERROR", 0);
    }
}

/* The GPU plugin finds most of NVIDIA's wheels beside it, but not these, which it and cuDNN later
 * ask for by name. JAX loads them first too. One that fails to load may not be needed. */
static void load_nvidia_libraries(const char *folder) {
    static const char *const PATTERNS[] = {"../../nvidia/*/lib/libnvrtc.so.1[0-9]",
                                           "../../nvidia/*/lib/libcusolver.so.1[0-9]",
                                           "../../nvidia/*/lib/libnvshmem_host.so.[0-9]"};
    for (size_t p = 0; p < COUNT_OF(PATTERNS); p++) {
        glob_t libraries = machine_glob(folder, PATTERNS[p]);
        for (size_t i = 0; i < libraries.gl_pathc; i++) {
            (void)dlopen(libraries.gl_pathv[i], RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
        }
        globfree(&libraries);
    }
}

/* Otherwise XLA prefers the assembler in /usr/local/cuda, which may be for another CUDA. */
static void name_nvidia_compiler(const char *folder) {
    static const char FLAG[] = "--xla_gpu_cuda_data_dir";
    const char *flags = string_from_environment("XLA_FLAGS");
    Error ignored;
    Path tools;
    Path library;
    if (!path_format(&tools, &ignored, "%s../../nvidia/%s", folder,
                     string_ends_with(folder, "xla_cuda13/") ? "cu13" : "cuda_nvcc") ||
        !path_format(&library, &ignored, "%s/nvvm/libdevice", tools.text) ||
        !path_is_folder(library.text) || strchr(tools.text, '\'')) {
        return;
    }
    /* XLA_FLAGS may also be the name of a file of flags. */
    if (flags && (strstr(flags, FLAG) || flags[strspn(flags, " ")] != '-')) {
        return;
    }
    Bytes all = {0};
    bytes_printf(&all, "%s='%s' %s", FLAG, tools.text, flags ? flags : "");
    if (!all.failed) {
        setenv("XLA_FLAGS", all.data, 1);
    }
    bytes_free(&all);
}

static void prepare_nvidia_wheels(const char *plugin) {
    Error ignored;
    Path folder;
    if (string_equal(path_name(plugin), plugin_file_name(PLATFORM_CUDA)) && strchr(plugin, '/') &&
        path_format(&folder, &ignored, "%.*s", (int)(path_name(plugin) - plugin), plugin)) {
        name_nvidia_compiler(folder.text);
        load_nvidia_libraries(folder.text);
    }
}

/* NULL unless the table is long enough to hold its version. */
static const PJRT_Api *get_table(void *library) {
    void *symbol = dlsym(library, "GetPjrtApi");
    const PJRT_Api *(*get_api)(void) = NULL;
    memcpy(&get_api, &symbol, sizeof get_api); /* ISO C has no cast for this */
    const PJRT_Api *api = get_api ? get_api() : NULL;
    return api && api->struct_size >= PJRT_STRUCT_SIZE(PJRT_Api, pjrt_api_version) ? api : NULL;
}

#define REQUIRE(function) (PJRT_HAS(api, function) || pjrt_missing(api, "PJRT_" #function, error))

static bool check_table(const PJRT_Api *api, Error *error) {
    PJRT_Api_Version version = api->pjrt_api_version;
    if (version.major_version != PJRT_API_MAJOR || version.minor_version < OLDEST_MINOR) {
        return FAIL_RUN(error,
                        "the plugin speaks PJRT %d.%d, and packtrain %d.%d, which works with %d.%d "
                        "and later %d.x; `packtrain setup` installs a plugin that fits",
                        version.major_version, version.minor_version, PJRT_API_MAJOR,
                        PJRT_API_MINOR, PJRT_API_MAJOR, OLDEST_MINOR, PJRT_API_MAJOR);
    }
    /* Failures are read with the first two, and the others are the last that every run needs. */
    return REQUIRE(Error_Destroy) && REQUIRE(Error_Message) && REQUIRE(LoadedExecutable_Execute) &&
           REQUIRE(Buffer_ToHostBuffer) && REQUIRE(Buffer_ReadyEvent);
}

static const PJRT_Api *open_plugin(const char *path, Error *error) {
    prepare_environment();
    prepare_nvidia_wheels(path);
    void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
    if (!library) {
        error_set(error, ERROR_RUN, "cannot load a PJRT plugin: %s", dlerror());
        return NULL;
    }
    const PJRT_Api *api = get_table(library);
    if (!api) {
        error_set(error, ERROR_RUN, "cannot load a PJRT plugin: %s is a library of another kind",
                  path);
    } else if (!check_table(api, error)) {
        error_prefix(error, "%s: ", path);
        api = NULL;
    } else if (string_equal(path_name(path), plugin_file_name(PLATFORM_CPU))) {
        scratch_attach(library);
    }
    return api;
}

const PJRT_Api *pjrt_load(const char *path, Error *error) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static const PJRT_Api *initialised[MAX_PLUGINS];

    quiet_stderr_begin();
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
    quiet_stderr_end(!api);
    return api;
}

bool pjrt_loaded_version(const char *path, int *major, int *minor) {
    void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL | RTLD_NOLOAD);
    const PJRT_Api *api = library ? get_table(library) : NULL;
    if (api) {
        *major = api->pjrt_api_version.major_version;
        *minor = api->pjrt_api_version.minor_version;
    }
    if (library) {
        dlclose(library);
    }
    return api != NULL;
}
