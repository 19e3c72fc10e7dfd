#include "device/plugins.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/strings.h"
#include "device/machine.h"

static const char *const FILE_NAMES[PLATFORM_COUNT] = {
    [PLATFORM_TPU] = "libtpu.so",
    [PLATFORM_CUDA] = "xla_cuda_plugin.so",
    [PLATFORM_CPU] = "xla_cpu_pjrt.so",
};

static const struct {
    Platform platform;
    int cuda;
    const char *package; /* as its .dist-info folder spells it */
    const char *folder;
} WHEELS[] = {
    {PLATFORM_TPU, 0, "libtpu", "libtpu"},
    {PLATFORM_CUDA, 13, "jax_cuda13_pjrt", "jax_plugins/xla_cuda13"},
    {PLATFORM_CUDA, 12, "jax_cuda12_pjrt", "jax_plugins/xla_cuda12"},
    {PLATFORM_CPU, 0, "xla_cpu_pjrt", "xla_plugins/xla_cpu_pjrt"},
};

/* Colab's and Kaggle's packages are under the first; older Kaggle images use the second. */
static const char *const SYSTEM_PREFIXES[] = {"/usr/local", "/opt/conda", "/usr"};

/* Where images of TPU machines without pip keep libtpu. */
static const char *const SYSTEM_LIBRARIES[] = {"/usr/local/lib", "/usr/lib", "/lib"};

const char *plugin_file_name(Platform platform) {
    return FILE_NAMES[platform];
}

bool plugins_cache_folder(Platform platform, Path *folder, Error *error) {
    return path_user_cache(folder, error) && path_format(folder, error, "%s/packtrain/plugins/%s",
                                                         folder->text, platform_name(platform));
}

/* A file that is found a second time keeps its place, but may now be known as a package. */
static void add(Bytes *files, const PluginFile *file) {
    struct stat own;
    if (stat(file->path.text, &own) != 0 || !S_ISREG(own.st_mode)) {
        return;
    }
    for (size_t i = 0; i < BYTES_COUNT(files, PluginFile); i++) {
        PluginFile *known = &BYTES_ITEMS(files, PluginFile)[i];
        struct stat other;
        if (stat(known->path.text, &other) == 0 && other.st_dev == own.st_dev &&
            other.st_ino == own.st_ino) {
            if (!known->package[0] && file->package[0]) {
                *known = *file;
            }
            return;
        }
    }
    bytes_append(files, file, sizeof *file);
}

static void search_folder(Platform platform, const char *root, const char *folder, Bytes *files) {
    Error ignored;
    PluginFile file = {0};
    if (path_format(&file.path, &ignored, "%s%s/%s", root, folder, FILE_NAMES[platform])) {
        add(files, &file);
    }
}

static void name_package(const char *packages, const char *name, PluginFile *file) {
    char pattern[64];
    snprintf(pattern, sizeof pattern, "%s-*.dist-info", name);
    glob_t records = machine_glob(packages, pattern);
    if (records.gl_pathc == 1) { /* several are left by a broken upgrade, and tell nothing */
        const char *version = path_name(records.gl_pathv[0]) + strlen(name) + 1;
        snprintf(file->package, sizeof file->package, "%s %.*s", name,
                 (int)(strlen(version) - strlen(".dist-info")), version);
    }
    globfree(&records);
}

void plugins_list_in(Platform platform, const char *packages, Bytes *files) {
    for (size_t i = 0; i < COUNT_OF(WHEELS); i++) {
        Error ignored;
        PluginFile file = {.cuda = WHEELS[i].cuda};
        if (WHEELS[i].platform != platform ||
            !path_format(&file.path, &ignored, "%s/%s/%s", packages, WHEELS[i].folder,
                         FILE_NAMES[platform])) {
            continue;
        }
        name_package(packages, WHEELS[i].package, &file);
        char runtime[48];
        snprintf(runtime, sizeof runtime, "nvidia/*/lib/libcudart.so.%d", file.cuda);
        glob_t libraries = machine_glob(packages, runtime);
        file.has_libraries = libraries.gl_pathc > 0;
        globfree(&libraries);
        add(files, &file);
    }
}

static int newest_python_first(const void *left, const void *right) {
    return strverscmp(*(char *const *)right, *(char *const *)left);
}

/* `start` may be NULL. */
static void search_prefix(Platform platform, const char *start, const char *rest, Bytes *files) {
    Error ignored;
    Path prefix;
    if (!start || !path_format(&prefix, &ignored, "%s%s", start, rest)) {
        return;
    }
    static const char *const PATTERNS[] = {"lib/python3*/*-packages", "lib64/python3*/*-packages"};
    for (size_t p = 0; p < COUNT_OF(PATTERNS); p++) {
        glob_t folders = machine_glob(prefix.text, PATTERNS[p]);
        if (folders.gl_pathc > 1) {
            qsort(folders.gl_pathv, folders.gl_pathc, sizeof(char *), newest_python_first);
        }
        for (size_t i = 0; i < folders.gl_pathc; i++) {
            plugins_list_in(platform, folders.gl_pathv[i], files);
        }
        globfree(&folders);
    }
}

/* A notebook's kernel often has its environment on the PATH without having activated it. */
static void search_beside_python(Platform platform, const char *programs, Bytes *files) {
    Error ignored;
    Path path;
    if (string_ends_with(programs, "/bin") &&
        path_format(&path, &ignored, "%s/python3", programs) && path_is_file(path.text)) {
        path.text[strlen(programs) - strlen("/bin")] = '\0';
        search_prefix(platform, path.text, "", files);
    }
}

/* Skips relative entries, which would load code from wherever the user happens to stand. */
static void search_each(Platform platform, const char *variable,
                        void (*search)(Platform, const char *, Bytes *), Bytes *files) {
    for (const char *entry = string_from_environment(variable); entry;) {
        Error ignored;
        Path folder;
        size_t size = strcspn(entry, ":");
        if (entry[0] == '/' && path_format(&folder, &ignored, "%.*s", (int)size, entry)) {
            search(platform, folder.text, files);
        }
        entry = entry[size] ? entry + size + 1 : NULL;
    }
}

/* The folder of the file that holds this code; empty if it cannot be told. */
static Path home;

/* Runs as the library is loaded: its name may be relative, and the process may move on. */
__attribute__((constructor)) static void find_home(void) {
    Dl_info library;
    bool is_named = dladdr(WHEELS, &library) && library.dli_fname && strchr(library.dli_fname, '/');
    if (realpath(is_named ? library.dli_fname : "/proc/self/exe", home.text)) {
        *strrchr(home.text, '/') = '\0';
    } else {
        home.text[0] = '\0';
    }
}

/* Tests make up machines with accelerators, but compute on this one's CPU. */
static const char *root_of(Platform platform) {
    return platform == PLATFORM_CPU ? "" : machine_root();
}

/* `name` is "plugins" in a build, and "packtrain" after `cmake --install`. */
static void search_home(Platform platform, const char *name, Bytes *files) {
    Error ignored;
    Path folder;
    if (home.text[0] && path_format(&folder, &ignored, "%s/%s", home.text, name)) {
        search_folder(platform, root_of(platform), folder.text, files);
    }
}

/* The Python packages that a wheel was installed among. */
static void search_own_packages(Platform platform, Bytes *files) {
    static const char WITHIN[] = "/packtrain/lib";
    Error ignored;
    Path packages;
    if (string_ends_with(home.text, WITHIN) &&
        path_format(&packages, &ignored, "%s%.*s", root_of(platform),
                    (int)(strlen(home.text) - strlen(WITHIN)), home.text)) {
        plugins_list_in(platform, packages.text, files);
    }
}

void plugins_list(Platform platform, Bytes *files) {
    Error ignored;
    PluginFile named = {0};
    const char *chosen = string_from_environment("TPU_LIBRARY_PATH");
    /* Without a slash, the loader would search the system's folders. */
    if (platform == PLATFORM_TPU && chosen &&
        path_format(&named.path, &ignored, "%s%s", strchr(chosen, '/') ? "" : "./", chosen)) {
        add(files, &named);
    }
    search_home(platform, "plugins", files);
    search_home(platform, "packtrain", files);
    Path cache;
    if (plugins_cache_folder(platform, &cache, &ignored)) {
        plugins_list_in(platform, cache.text, files);
    }
    search_each(platform, "PYTHONPATH", plugins_list_in, files);
    search_own_packages(platform, files);
    /* The Python package puts its sys.path here. */
    search_each(platform, "PACKTRAIN_PACKAGE_PATH", plugins_list_in, files);
    search_prefix(platform, string_from_environment("VIRTUAL_ENV"), "", files);
    search_prefix(platform, string_from_environment("CONDA_PREFIX"), "", files);
    search_prefix(platform, string_from_environment("PYTHONUSERBASE"), "", files);
    search_prefix(platform, string_from_environment("HOME"), "/.local", files);
    search_each(platform, "PATH", search_beside_python, files);
    for (size_t i = 0; i < COUNT_OF(SYSTEM_PREFIXES); i++) {
        search_prefix(platform, machine_root(), SYSTEM_PREFIXES[i], files);
    }
    for (size_t i = 0; platform == PLATFORM_TPU && i < COUNT_OF(SYSTEM_LIBRARIES); i++) {
        search_folder(platform, machine_root(), SYSTEM_LIBRARIES[i], files);
    }
}
