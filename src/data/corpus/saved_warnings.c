/* Each is a line: N for a note or W for a warning, the number of the file whose name started
 * it (from 1, or 0 for none), a space, and the rest. The text of an event holds no line end. */
#include "data/corpus/saved_warnings.h"

#include <stdlib.h>
#include <string.h>

#include "base/strings.h"

enum { KEPT_BYTES = 64 * 1024 };

static void keep(SavedWarnings *warnings, const Event *event) {
    size_t number = 0;
    const char *rest = event->text;
    for (size_t i = 0; !number && i < warnings->files->count; i++) {
        const char *path = warnings->files->paths[i];
        if (string_starts_with(rest, path) && rest[strlen(path)] == ':') {
            number = i + 1;
            rest += strlen(path);
        }
    }
    bytes_printf(&warnings->text, "%c%zu %s\n", event->kind == EVENT_NOTE ? 'N' : 'W', number,
                 rest);
}

static void record(void *context, const Event *event) {
    SavedWarnings *warnings = context;
    bool is_message = event->kind == EVENT_NOTE || event->kind == EVENT_WARNING;
    if (is_message && warnings->text.size < KEPT_BYTES) {
        keep(warnings, event);
    }
    if (warnings->listener.notify) {
        warnings->listener.notify(warnings->listener.context, event);
    }
}

Listener saved_warnings_recorder(SavedWarnings *warnings) {
    return (Listener){record, warnings};
}

void saved_warnings_replay(const char *text, const FileList *files, Listener listener) {
    for (const char *end; (end = strchr(text, '\n')); text = end + 1) {
        char *rest;
        size_t number = strtoul(text + 1, &rest, 10);
        if (rest < end && number <= files->count) {
            (*text == 'N' ? event_note : event_warning)(listener, "%s%.*s",
                                                        number ? files->paths[number - 1] : "",
                                                        (int)(end - rest - 1), rest + 1);
        }
    }
}
