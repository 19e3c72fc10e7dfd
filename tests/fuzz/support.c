/* Promises that all parsers make, and the scratch files that carry an input to them. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "fuzz/fuzz.h"
#include "support/support.h"

#define PART_MARK "\n==> "

void fuzz_fail(const char *file, int line, const char *condition, const char *detail) {
    fprintf(stderr, "%s:%d: broken promise: %s\n%s\n", file, line, condition, detail);
    abort();
}

static void check_message(const char *message) {
    size_t size = strlen(message);
    FUZZ_CHECK(size > 0);
    FUZZ_CHECK_WITH(text_valid_size((Text){message, size}) == size, message);
    for (size_t i = 0; i < size; i++) {
        FUZZ_CHECK_WITH((unsigned char)message[i] >= ' ', message);
    }
}

bool fuzz_refused(const Error *error, const char *place) {
    FUZZ_CHECK_WITH(error->kind == ERROR_INPUT, error->message);
    FUZZ_CHECK_WITH(strstr(error->message, place), error->message);
    check_message(error->message);
    return false;
}

static void check_event(void *context, const Event *event) {
    (void)context;
    if (event->kind == EVENT_NOTE || event->kind == EVENT_WARNING) {
        check_message(event->text);
    }
}

Listener fuzz_listener(void) {
    return (Listener){check_event, NULL};
}

const char *fuzz_folder(void) {
    static const char *folder;
    if (!folder) {
        if (access("/dev/shm", W_OK) == 0) {
            setenv("TMPDIR", "/dev/shm", false);
        }
        Error error;
        folder = scratch_path("input");
        FUZZ_CHECK_WITH(folder_create(folder, 0700, &error), error.message);
    }
    return folder;
}

static const char *path_of(const char *name) {
    static Path path;
    Error error;
    FUZZ_CHECK_WITH(path_format(&path, &error, "%s/%s", fuzz_folder(), name), error.message);
    return path.text;
}

const char *fuzz_write(const char *name, Text content) {
    const char *path = path_of(name);
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    FUZZ_CHECK_WITH(file >= 0, strerror(errno));
    FUZZ_CHECK_WITH(write(file, content.data, content.size) == (ssize_t)content.size, path);
    close(file);
    return path;
}

void fuzz_remove(const char *name) {
    FUZZ_CHECK_WITH(unlink(path_of(name)) == 0 || errno == ENOENT, name);
}

Text fuzz_part(Text input, const char *name) {
    char heading[NAME_MAX];
    size_t size = (size_t)snprintf(heading, sizeof heading, PART_MARK "%s\n", name);
    const char *start = memmem(input.data, input.size, heading, size);
    if (!start) {
        return (Text){0};
    }
    Text rest = text_slice(input, (size_t)(start - input.data) + size, input.size);
    const char *end = memmem(rest.data, rest.size, PART_MARK, strlen(PART_MARK));
    return end ? text_slice(rest, 0, (size_t)(end - rest.data)) : rest;
}

void fuzz_append_part(Bytes *input, const char *name, Text content) {
    bytes_printf(input, PART_MARK "%s\n", name);
    bytes_append(input, content.data, content.size);
}

void fuzz_write_parts(Text input, const char *const *names) {
    for (; *names; names++) {
        Text part = fuzz_part(input, *names);
        if (part.data) {
            fuzz_write(*names, part);
        } else {
            fuzz_remove(*names);
        }
    }
}
