#include "device/tpu_lock.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/strings.h"
#include "device/machine.h"

static const char LOCK[] = "/tmp/libtpu_lockfile";

/* The file is not opened: it may be another user's, and closing it would drop a lock of our own. */
static long find_lock_holder(void) {
    Error ignored;
    Path path;
    struct stat lock;
    if (!path_format(&path, &ignored, "%s%s", machine_root(), LOCK) ||
        stat(path.text, &lock) != 0) {
        return 0;
    }
    char identity[64];
    snprintf(identity, sizeof identity, " %02x:%02x:%llu ", major(lock.st_dev), minor(lock.st_dev),
             (unsigned long long)lock.st_ino);
    long holder = 0;
    char line[256];
    FILE *locks = fopen("/proc/locks", "re");
    while (locks && holder <= 0 && fgets(line, sizeof line, locks)) {
        /* "1: POSIX  ADVISORY  WRITE 4242 fe:00:1093 0 EOF"; an arrow marks one that waits. */
        char *found = strstr(line, "->") ? NULL : strstr(line, identity);
        if (found) {
            *found = '\0';
            const char *space = strrchr(line, ' ');
            holder = space ? strtol(space, NULL, 10) : 0;
        }
    }
    if (locks) {
        fclose(locks);
    }
    return holder > 0 && holder != getpid() ? holder : 0;
}

/* /dev/accel0 up to v4, and /dev/vfio/0 from v5 on. */
static bool is_chip(const char *descriptor) {
    static const char *const NODES[] = {"/dev/accel", "/dev/vfio/"};
    char target[PATH_MAX] = "";
    if (readlink(descriptor, target, sizeof target - 1) < 0 ||
        !string_starts_with(target, machine_root())) {
        return false;
    }
    const char *node = target + strlen(machine_root());
    for (size_t i = 0; i < COUNT_OF(NODES); i++) {
        if (string_starts_with(node, NODES[i]) && strspn(node + strlen(NODES[i]), "0123456789")) {
            return true;
        }
    }
    return false;
}

/* A process that was told to skip the lock, or whose /tmp is another, still has the chips open. */
static long find_chip_holder(void) {
    long holder = 0;
    glob_t descriptors = machine_glob("/proc", "[0-9]*/fd/*");
    for (size_t i = 0; !holder && i < descriptors.gl_pathc; i++) {
        long process = strtol(descriptors.gl_pathv[i] + strlen("/proc/"), NULL, 10);
        holder = process != getpid() && is_chip(descriptors.gl_pathv[i]) ? process : 0;
    }
    globfree(&descriptors);
    return holder;
}

static long find_named_holder(const char *message) {
    static const char BEFORE[] = "in use by process with pid ";
    const char *found = strstr(message, BEFORE);
    long holder = found ? strtol(found + strlen(BEFORE), NULL, 10) : 0;
    return holder != getpid() ? holder : 0;
}

void tpu_lock_explain(Error *error) {
    static const char ADVICE[] = "end it, or restart the notebook's kernel if that has used JAX, "
                                 "TensorFlow or torch_xla, and leave libtpu's lock file alone";
    long holder = find_named_holder(error->message);
    holder = holder ? holder : find_lock_holder();
    holder = holder ? holder : find_chip_holder();
    if (holder) {
        /* Only its name: a command line can hold a token. */
        char folder[32];
        snprintf(folder, sizeof folder, "/proc/%ld", holder);
        Line name = machine_line(folder, "comm");
        error_prefix(error, "process %ld%s%s%s holds the TPU; %s. The cause: ", holder,
                     name.text[0] ? " (" : "", name.text, name.text[0] ? ")" : "", ADVICE);
    } else if (strstr(error->message, "already in use") ||
               strstr(error->message, "resource busy")) {
        error_prefix(
            error, "a process of another user or container holds the TPU; %s. The cause: ", ADVICE);
    } else if (strstr(error->message, path_name(LOCK))) {
        error_prefix(error,
                     "libtpu cannot take its lock %s, which another user may have left; if no "
                     "process uses the TPU, have its owner remove it. The cause: ",
                     LOCK);
    }
}
