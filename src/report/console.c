#include "report/console.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "base/strings.h"
#include "report/lines.h"

enum { MOST_NESTED = 8, NAME_CAPACITY = 256, DEFAULT_COLUMNS = 80 };

static const double REDRAW_SECONDS = 0.1;
static const char ERASE_LINE[] = "\r\033[K";

typedef struct {
    char name[NAME_CAPACITY];
    Progress latest; /* its activity is `name` */
    Progress first;
    Progress warm; /* the first one that had advanced, once `is_warm` */
    bool is_warm;
    double shown_at; /* on the activity's own clock */
} Activity;

struct Console {
    FILE *stream;
    bool bars;
    bool quiet;
    bool bar_is_drawn;                /* the cursor is at the end of a bar */
    Activity activities[MOST_NESTED]; /* unfinished ones, the outermost first */
    size_t depth;
    Bytes output; /* written in one piece, so that a terminal does not flicker */
};

Console *console_new(FILE *stream, bool bars, bool quiet) {
    Console *console = calloc(1, sizeof *console);
    if (console) {
        console->stream = stream;
        console->bars = bars;
        console->quiet = quiet;
    }
    return console;
}

void console_free(Console *console) {
    if (!console) {
        return;
    }
    if (console->bar_is_drawn) {
        fputc('\n', console->stream);
        fflush(console->stream);
    }
    bytes_free(&console->output);
    free(console);
}

/* Asked at each redraw, as windows get resized. */
static size_t terminal_columns(FILE *stream) {
    struct winsize size = {0};
    int descriptor = fileno(stream);
    if (descriptor >= 0 && ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col) {
        return size.ws_col;
    }
    const char *setting = string_from_environment("COLUMNS");
    long columns = setting ? strtol(setting, NULL, 10) : 0;
    return columns > 0 ? (size_t)columns : DEFAULT_COLUMNS;
}

/* The first step may include compiling, so it counts only until there is another. */
static double seconds_left(const Activity *activity) {
    const Progress *now = &activity->latest;
    bool has_pace = activity->is_warm && now->done > activity->warm.done;
    const Progress *since = has_pace ? &activity->warm : &activity->first;
    if (now->total <= now->done || now->done <= since->done) {
        return NAN;
    }
    return (now->seconds - since->seconds) / (double)(now->done - since->done) *
           (double)(now->total - now->done);
}

static void erase_bar(Console *console) {
    if (console->bar_is_drawn) {
        bytes_printf(&console->output, "%s", ERASE_LINE);
        console->bar_is_drawn = false;
    }
}

static void append_activity(Console *console, Activity *activity) {
    if (console->bars) {
        /* Some terminals wrap as soon as the last column is written. */
        lines_bar(&console->output, &activity->latest, seconds_left(activity),
                  terminal_columns(console->stream) - 1);
    } else {
        lines_progress(&console->output, &activity->latest, seconds_left(activity));
    }
    activity->shown_at = activity->latest.seconds;
}

/* Finds or starts the activity and makes it the innermost. */
static Activity *enter_activity(Console *console, const Progress *progress, bool *is_switch) {
    size_t at = 0;
    while (at < console->depth &&
           strncmp(console->activities[at].name, progress->activity, NAME_CAPACITY - 1) != 0) {
        at++;
    }
    bool is_known = at < console->depth;
    /* Nothing happens inside a download, so one that is still open was given up. */
    if (!is_known && at > 0 &&
        (at == MOST_NESTED || console->activities[at - 1].latest.unit == PROGRESS_BYTES)) {
        at--;
    }
    Activity *activity = &console->activities[at];
    bool starts = !is_known || progress->done < activity->latest.done;
    if (starts) {
        *activity = (Activity){.first = *progress, .shown_at = progress->seconds};
        snprintf(activity->name, sizeof activity->name, "%s", progress->activity);
    } else if (!activity->is_warm && progress->done > activity->first.done) {
        activity->warm = *progress;
        activity->is_warm = true;
    }
    activity->latest = *progress;
    activity->latest.activity = activity->name;
    *is_switch = starts || at + 1 != console->depth;
    console->depth = at + 1;
    return activity;
}

/* Plain lines come often at first, to show the pace, and then once a minute. */
static double line_interval(double seconds) {
    return fmin(fmax(seconds / 4, 5), 60);
}

static void show_progress(Console *console, const Progress *progress) {
    if (!progress->done && !progress->total) {
        return; /* nothing to show, and for an empty file no further event will end it */
    }
    bool is_switch;
    Activity *activity = enter_activity(console, progress, &is_switch);
    bool is_finished = progress_is_finished(progress);
    double waited = progress->seconds - activity->shown_at;
    bool is_line;
    if (console->bars) {
        if (is_finished || is_switch || waited >= REDRAW_SECONDS) {
            erase_bar(console);
        }
        is_line = is_finished && console->depth == 1;
    } else {
        is_line = is_finished || waited >= line_interval(progress->seconds);
    }
    if (is_line) {
        append_activity(console, activity);
        bytes_printf(&console->output, "\n");
    }
    console->depth -= is_finished;
}

static void show_line(Console *console, const Event *event) {
    erase_bar(console);
    if (event->kind == EVENT_LOG) {
        lines_log(&console->output, event->values);
    } else {
        char text[4096];
        string_printable(text, sizeof text, event->text);
        bytes_printf(&console->output, "%s%s", event->kind == EVENT_WARNING ? "warning: " : "",
                     text);
    }
    bytes_printf(&console->output, "\n");
}

static void notify(void *context, const Event *event) {
    Console *console = context;
    if (console->quiet && event->kind != EVENT_WARNING) {
        return;
    }
    if (event->kind == EVENT_PROGRESS) {
        show_progress(console, &event->progress);
    } else {
        show_line(console, event);
    }
    if (console->bars && console->depth && !console->bar_is_drawn) {
        append_activity(console, &console->activities[console->depth - 1]);
        console->bar_is_drawn = true;
    }
    if (console->output.size) {
        fwrite(console->output.data, 1, console->output.size, console->stream);
        fflush(console->stream);
        bytes_truncate(&console->output, 0);
    }
}

Listener console_listener(Console *console) {
    return (Listener){notify, console};
}
