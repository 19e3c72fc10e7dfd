#include "fake/hosts.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

enum { POLL_MICROSECONDS = 2000, POLLS_TO_JOIN = 30000 };

static bool locate(const Hosts *hosts, int host, const char *name, int64_t number, Path *path,
                   Error *error) {
    return path_format(path, error, "%s/host-%d.%s-%lld", hosts->settings->folder.text, host, name,
                       (long long)number);
}

static bool announce(Hosts *hosts, Error *error) {
    Path early;
    Path path;
    if (!locate(hosts, hosts->settings->host, "joining", 0, &early, error) ||
        !locate(hosts, hosts->settings->host, "presence", 0, &path, error)) {
        return false;
    }
    hosts->presence = open(early.text, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600);
    return (hosts->presence >= 0 && flock(hosts->presence, LOCK_EX) == 0 &&
            link(early.text, path.text) == 0) ||
           FAIL_RUN(error, "cannot create %s; the folder must start empty", path.text);
}

bool hosts_join(Hosts *hosts, const Settings *settings, Error *error) {
    *hosts = (Hosts){.settings = settings, .presence = -1};
    if (settings->hosts == 1) {
        return true;
    }
    bool ok = announce(hosts, error);
    for (int host = 0, polls = 0; ok && host < settings->hosts; host++) {
        Path path;
        ok = locate(hosts, host, "presence", 0, &path, error);
        while (ok && !path_is_file(path.text)) {
            ok = ++polls < POLLS_TO_JOIN || FAIL_RUN(error, "host %d did not join the slice", host);
            usleep(POLL_MICROSECONDS);
        }
    }
    return ok;
}

void hosts_leave(Hosts *hosts) {
    if (hosts->presence >= 0) {
        close(hosts->presence);
    }
}

static bool is_alive(const Hosts *hosts, int host) {
    Error ignored;
    Path path;
    int file = locate(hosts, host, "presence", 0, &path, &ignored)
                   ? open(path.text, O_RDONLY | O_CLOEXEC)
                   : -1;
    if (file < 0) {
        return false;
    }
    bool is_locked = flock(file, LOCK_SH | LOCK_NB) != 0;
    close(file);
    return is_locked;
}

static bool receive(const Hosts *hosts, int host, Bytes *message, Error *error) {
    Path path;
    if (!locate(hosts, host, "message", hosts->exchanges, &path, error)) {
        return false;
    }
    while (!path_is_file(path.text) && is_alive(hosts, host)) {
        usleep(POLL_MICROSECONDS);
    }
    return path_is_file(path.text) ? file_read(path.text, SIZE_MAX / 2, message, error)
                                   : FAIL_RUN(error, "host %d left the slice before launch %lld",
                                              host, (long long)hosts->exchanges);
}

bool hosts_exchange(Hosts *hosts, Bytes *messages, Error *error) {
    const Settings *settings = hosts->settings;
    if (settings->hosts == 1) {
        return true;
    }
    Path path;
    const Bytes *own = &messages[settings->host];
    bool ok = locate(hosts, settings->host, "message", ++hosts->exchanges, &path, error) &&
              file_write(path.text, own->data, own->size, error);
    for (int host = 0; ok && host < settings->hosts; host++) {
        ok = host == settings->host || receive(hosts, host, &messages[host], error);
    }
    /* Whoever has sent this message has read the one before. */
    if (ok && locate(hosts, settings->host, "message", hosts->exchanges - 1, &path, error)) {
        unlink(path.text);
    }
    return ok;
}
