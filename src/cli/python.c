/* The command that pip installs names its Python in PACKTRAIN_PYTHON. That is started only when a
 * flag needs it, and then answers each line with a line. This process stays the one that the user
 * signals and waits for. */
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "commands.h"

enum { CHANNEL = 3 }; /* the child's descriptor */

/* With the folders that the command's Python searched, which need not include the working one. */
static const char CODE[] = "import os, sys; "
                           "sys.path[:] = os.environ['PACKTRAIN_PACKAGE_PATH'].split(os.pathsep); "
                           "from packtrain._serve import main; main()";

static struct {
    pid_t process;
    FILE *channel;
    char *reply;
    size_t capacity;
} python;

/* It gets no signal meant for the command, and ends when its channel does. */
static bool spawn(const char *program, int channel) {
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, channel, CHANNEL);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGINT);
    sigaddset(&blocked, SIGTERM);
    sigaddset(&blocked, SIGHUP);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &blocked);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    char *const arguments[] = {(char *)program, "-c", (char *)CODE, NULL};
    bool ok = posix_spawn(&python.process, program, &files, &attributes, arguments, environ) == 0;
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return ok;
}

static void start(const char *program) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        return;
    }
    python.channel = spawn(program, ends[1]) ? fdopen(ends[0], "r") : NULL;
    close(ends[1]);
    if (!python.channel) {
        close(ends[0]);
    }
}

static bool send_text(const char *text) {
    ssize_t sent = 0;
    while (*text && (sent = send(fileno(python.channel), text, strlen(text), MSG_NOSIGNAL)) > 0) {
        text += sent;
    }
    return !*text;
}

static const char *ask(void *program, const char *message) {
    if (!python.channel) {
        start(program);
    }
    bool ok = python.channel && send_text(message) && send_text("\n") &&
              getline(&python.reply, &python.capacity, python.channel) > 0;
    return ok ? python.reply : NULL;
}

void python_offer(packtrain_job *job) {
    char *program = getenv("PACKTRAIN_PYTHON");
    if (program && *program) {
        packtrain_job_on_python(job, ask, program);
    }
}

void python_dismiss(void) {
    if (python.channel) {
        fclose(python.channel);
        waitpid(python.process, NULL, 0);
    }
    free(python.reply);
}
