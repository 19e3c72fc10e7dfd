#include "device/quiet_stderr.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* A plugin that dislikes a flag prints why and aborts. So the lines are given back by another
 * process, which waits for the end of a pipe that only we hold. */
static const char KEEPER[] = "trap '' INT QUIT TERM; read -r line; exec cat /proc/self/fd/3 >&2";

/* With libtpu's handlers for these, the process would end without a checkpoint. */
static const int STOPPING_SIGNALS[] = {SIGINT, SIGTERM, SIGHUP};
enum { STOPPING_COUNT = sizeof STOPPING_SIGNALS / sizeof *STOPPING_SIGNALS };

static _Thread_local bool is_shown;

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static struct {
    int depth;
    bool failed;
    pid_t keeper; /* 0 when nothing is held back */
    int pipe[2];  /* with its reading end, so that a lost keeper causes no SIGPIPE */
    int stderr_copy;
    struct sigaction handlers[STOPPING_COUNT];
} held;

void quiet_stderr_disable(bool shown) {
    is_shown = shown;
}

bool quiet_stderr_is_disabled(void) {
    return is_shown;
}

static pid_t start_keeper(int input, int lines) {
    posix_spawn_file_actions_t actions;
    if (posix_spawn_file_actions_init(&actions) != 0) {
        return 0;
    }
    char *arguments[] = {"sh", "-c", (char *)KEEPER, NULL};
    char *environment[] = {"PATH=/usr/bin:/bin", NULL};
    pid_t keeper = 0;
    bool ok = posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO) == 0 &&
              posix_spawn_file_actions_adddup2(&actions, lines, 3) == 0 &&
              posix_spawn(&keeper, "/bin/sh", &actions, NULL, arguments, environment) == 0;
    posix_spawn_file_actions_destroy(&actions);
    return ok ? keeper : 0;
}

static void close_if_open(int descriptor) {
    if (descriptor >= 0) {
        close(descriptor);
    }
}

/* If anything here fails, the lines simply show. */
static void divert(void) {
    int ends[2] = {-1, -1};
    int copy = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 3);
    int lines = copy >= 0 ? memfd_create("plugin lines", MFD_CLOEXEC) : -1;
    held.keeper = lines >= 0 && pipe2(ends, O_CLOEXEC) == 0 ? start_keeper(ends[0], lines) : 0;
    if (held.keeper) {
        held.pipe[0] = ends[0];
        held.pipe[1] = ends[1];
        held.stderr_copy = copy;
        dup2(lines, STDERR_FILENO);
    } else {
        close_if_open(ends[0]);
        close_if_open(ends[1]);
        close_if_open(copy);
    }
    close_if_open(lines);
}

static void restore(void) {
    dup2(held.stderr_copy, STDERR_FILENO);
    close(held.stderr_copy);
    /* A line too, in case a child that the plugin forked has the pipe open as well. */
    if (!held.failed || write(held.pipe[1], "\n", 1) != 1) {
        kill(held.keeper, SIGKILL);
    }
    while (waitpid(held.keeper, NULL, 0) < 0 && errno == EINTR) {
    }
    close(held.pipe[0]);
    close(held.pipe[1]);
    held.keeper = 0;
}

void quiet_stderr_begin(void) {
    pthread_mutex_lock(&lock);
    for (size_t i = 0; held.depth == 0 && i < STOPPING_COUNT; i++) {
        sigaction(STOPPING_SIGNALS[i], NULL, &held.handlers[i]);
    }
    if (held.depth++ == 0 && !is_shown) {
        held.failed = false;
        divert();
    }
}

void quiet_stderr_end(bool failed) {
    held.failed |= failed;
    if (--held.depth == 0 && held.keeper) {
        restore();
    }
    for (size_t i = 0; held.depth == 0 && i < STOPPING_COUNT; i++) {
        sigaction(STOPPING_SIGNALS[i], &held.handlers[i], NULL);
    }
    pthread_mutex_unlock(&lock);
}
