#include "device/install.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <pins.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/strings.h"
#include "device/plugins.h"

static const char *const PINS[PLATFORM_COUNT] = {
    [PLATFORM_TPU] = PINS_TPU, [PLATFORM_CUDA] = PINS_CUDA, [PLATFORM_CPU] = PINS_CPU};

typedef struct {
    Platform platform;
    Listener listener;
    Path folder;   /* where the packages end up, with the pins that they came from */
    Path work;     /* holds the next one, and pip's temporary files */
    Path packages; /* what becomes `folder` */
    Path pins;
    int lock;
} Install;

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place) {
    (void)status, (void)type, (void)place;
    return remove(path);
}

static bool remove_tree(const char *path, Error *error) {
    return nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS) == 0 || errno == ENOENT ||
           FAIL_RUN(error, "%s: cannot remove the folder: %s", path, strerror(errno));
}

static bool find_in(Platform platform, const char *packages, Path *plugin) {
    Bytes files = {0};
    plugins_list_in(platform, packages, &files);
    bool found = files.size > 0;
    if (found) {
        *plugin = BYTES_ITEMS(&files, PluginFile)->path;
    }
    bytes_free(&files);
    return found;
}

static bool is_current(const Install *install) {
    Error ignored;
    Path path;
    Bytes pins = {0};
    bool same = path_format(&path, &ignored, "%s/pins.txt", install->folder.text) &&
                file_read(path.text, strlen(PINS[install->platform]), &pins, &ignored) &&
                string_equal(bytes_text(&pins), PINS[install->platform]);
    bytes_free(&pins);
    return same && find_in(install->platform, install->folder.text, &path);
}

/* The hosts of a slice may share a home folder. */
static bool take_lock(Install *install, Error *error) {
    Path path;
    if (!path_format(&path, error, "%s.lock", install->folder.text)) {
        return false;
    }
    install->lock = open(path.text, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (install->lock < 0) {
        return FAIL_RUN(error, "%s: cannot write the file: %s", path.text, strerror(errno));
    }
    /* Any other failure means a file system without locks. */
    if (flock(install->lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        event_note(install->listener, "Waiting for another `packtrain setup`");
        while (flock(install->lock, LOCK_EX) != 0 && errno == EINTR) {
        }
    }
    return true;
}

static bool start_pip(const Install *install, int output, pid_t *child, Error *error) {
    Path temporary;
    if (!path_format(&temporary, error, "TMPDIR=%s", install->work.text)) {
        return false;
    }
    // clang-format off
    const char *arguments[] = {
        "env", temporary.text, "PIP_ROOT_USER_ACTION=ignore", "python3", "-m", "pip", "install",
        "--target", install->packages.text, "--no-user", "--no-deps", "--no-compile",
        "--require-hashes", "--requirement", install->pins.text, "--only-binary", ":all:",
        "--disable-pip-version-check", "--no-input", "--progress-bar", "off",
        /* libtpu.so needs no Python, so one pinned wheel serves every interpreter. */
        install->platform == PLATFORM_TPU ? "--python-version" : NULL, "3.11",
        "--platform", "manylinux_2_31_x86_64", NULL};
    // clang-format on
    posix_spawn_file_actions_t actions;
    int cause = posix_spawn_file_actions_init(&actions);
    if (!cause) {
        /* pip shares the lock, so that one that outlives us cannot write into the next attempt. */
        const int copies[][2] = {
            {install->lock, install->lock}, {output, STDOUT_FILENO}, {output, STDERR_FILENO}};
        for (size_t i = 0; !cause && i < COUNT_OF(copies); i++) {
            cause = posix_spawn_file_actions_adddup2(&actions, copies[i][0], copies[i][1]);
        }
        cause = cause ? cause
                      : posix_spawn(child, "/usr/bin/env", &actions, NULL, (char *const *)arguments,
                                    environ);
        posix_spawn_file_actions_destroy(&actions);
    }
    return !cause || FAIL_RUN(error, "cannot start pip: %s", strerror(cause));
}

/* Closes `descriptor`. */
static void relay_lines(int descriptor, Listener listener) {
    FILE *stream = fdopen(descriptor, "r");
    if (!stream) {
        close(descriptor);
        return;
    }
    char line[1024];
    while (fgets(line, sizeof line, stream)) {
        line[strcspn(line, "\r\n")] = '\0';
        if (line[0]) {
            (strcasestr(line, "error:") ? event_warning : event_note)(listener, "pip: %s", line);
        }
    }
    fclose(stream);
}

static bool run_pip(const Install *install, Error *error) {
    enum { NOT_FOUND = 127 };
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        return FAIL_RUN(error, "cannot start pip: %s", strerror(errno));
    }
    pid_t child = 0;
    bool started = start_pip(install, ends[1], &child, error);
    close(ends[1]);
    relay_lines(ends[0], install->listener);
    if (!started) {
        return false;
    }
    int status = -1;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
    }
    if (WIFEXITED(status) && WEXITSTATUS(status) == NOT_FOUND) {
        return FAIL_RUN(error, "setup needs python3 with pip on the PATH; install them");
    }
    return status == 0 ||
           FAIL_RUN(error,
                    "`python3 -m pip` could not install the %s plugin, and nothing was changed; "
                    "check that pip is there, its index settings, the network and the free space",
                    platform_title(install->platform));
}

static bool flush_plugin(const Install *install, Error *error) {
    Path plugin;
    if (!find_in(install->platform, install->packages.text, &plugin)) {
        return FAIL_RUN(error, "what pip installed lacks %s, and nothing was changed",
                        plugin_file_name(install->platform));
    }
    int file = open(plugin.text, O_RDONLY | O_CLOEXEC);
    int cause = file >= 0 && fsync(file) == 0 ? 0 : errno;
    if (file >= 0) {
        close(file);
    }
    return !cause || FAIL_RUN(error, "%s: cannot write the file: %s", plugin.text, strerror(cause));
}

/* An earlier folder ends up in `work`. Where the two cannot be swapped, as on NFS, there is a
 * moment with no plugin, but none with half of one. */
static bool put_in_place(const Install *install, Error *error) {
    const char *from = install->packages.text;
    const char *to = install->folder.text;
    Path earlier;
    if (!path_format(&earlier, error, "%s/earlier", install->work.text)) {
        return false;
    }
    if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_EXCHANGE) == 0) {
        return true;
    }
    bool moved = rename(to, earlier.text) == 0;
    if (rename(from, to) == 0) {
        return true;
    }
    error_set(error, ERROR_RUN, "%s: cannot put the plugin there: %s", to, strerror(errno));
    if (moved) {
        rename(earlier.text, to);
    }
    return false;
}

static bool replace(Install *install, Error *error) {
    const char *pins = PINS[install->platform];
    Path kept;
    if (!path_format(&install->packages, error, "%s/packages", install->work.text) ||
        !path_format(&install->pins, error, "%s/pins.txt", install->work.text) ||
        !path_format(&kept, error, "%s/pins.txt", install->packages.text)) {
        return false;
    }
    return folder_create(install->work.text, 0700, error) &&
           file_write(install->pins.text, pins, strlen(pins), error) && run_pip(install, error) &&
           flush_plugin(install, error) && file_write(kept.text, pins, strlen(pins), error) &&
           put_in_place(install, error);
}

static bool check_processor(Platform platform, Error *error) {
    struct utsname system = {0};
    return platform == PLATFORM_CPU || uname(&system) != 0 ||
           string_equal(system.machine, "x86_64") ||
           FAIL_RUN(error,
                    "the pinned %s plugin is for x86_64, and this machine is %s; install one with "
                    "pip, where packtrain also looks",
                    platform_title(platform), system.machine);
}

static void report(const Install *install, bool was_there) {
    Path installed;
    Path used;
    Error ignored;
    if (!find_in(install->platform, install->folder.text, &installed)) {
        return;
    }
    event_note(install->listener, "%s %s", was_there ? "Already installed:" : "Installed",
               installed.text);
    if (hardware_find_plugin(install->platform, &used, &ignored) &&
        !string_equal(used.text, installed.text)) {
        event_note(install->listener, "Runs still find %s first; --plugin names another",
                   used.text);
    }
}

bool install_plugin(Platform platform, Listener listener, Error *error) {
    Install install = {.platform = platform, .listener = listener, .lock = -1};
    if (!check_processor(platform, error) ||
        !plugins_cache_folder(platform, &install.folder, error) ||
        !path_format(&install.work, error, "%s.partial", install.folder.text)) {
        return false;
    }
    Path parent = install.folder;
    parent.text[path_name(parent.text) - parent.text] = '\0';
    if (!folder_create(parent.text, 0700, error) || !take_lock(&install, error)) {
        return false;
    }
    bool was_there = is_current(&install);
    /* An attempt that was killed leaves its work behind. */
    bool ok = remove_tree(install.work.text, error) && (was_there || replace(&install, error));
    Error ignored;
    remove_tree(install.work.text, &ignored);
    close(install.lock);
    if (ok) {
        report(&install, was_there);
    }
    return ok;
}
