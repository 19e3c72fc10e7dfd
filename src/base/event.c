#include "base/event.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/strings.h"

static void send(Listener listener, Event event) {
    if (listener.notify) {
        listener.notify(listener.context, &event);
    }
}

static void send_text(Listener listener, EventKind kind, const char *format, va_list arguments) {
    char raw[2048];
    char printable[sizeof raw];
    vsnprintf(raw, sizeof raw, format, arguments);
    string_printable(printable, sizeof printable, raw);
    send(listener, (Event){.kind = kind, .text = printable});
}

void event_note(Listener listener, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    send_text(listener, EVENT_NOTE, format, arguments);
    va_end(arguments);
}

void event_warning(Listener listener, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    send_text(listener, EVENT_WARNING, format, arguments);
    va_end(arguments);
}

void event_progress(Listener listener, Progress progress) {
    send(listener, (Event){.kind = EVENT_PROGRESS, .progress = progress});
}

void event_log(Listener listener, json_t *values) {
    send(listener, (Event){.kind = EVENT_LOG, .values = values});
}

void event_send_new(Listener listener, EventKind kind, json_t *values) {
    if (values) {
        send(listener, (Event){.kind = kind, .values = values});
    }
    json_decref(values);
}
