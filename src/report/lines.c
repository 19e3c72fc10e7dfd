#include "report/lines.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/strings.h"

enum { TEXT_CAPACITY = 256, MOST_LOGGED = 10 };

typedef struct {
    size_t name_capacity;
    int bar_cells;
    bool speed;
    bool loss;
    bool count;
} Layout;

/* From the widest to the narrowest. */
static const Layout BAR_LAYOUTS[] = {
    {48, 30, true, true, true},   {48, 20, true, true, true}, {48, 10, true, true, true},
    {32, 0, true, true, true},    {24, 0, false, true, true}, {24, 0, false, true, false},
    {16, 0, false, false, false},
};

static const Layout PLAIN_LAYOUT = {TEXT_CAPACITY, 0, true, true, true};

bool progress_is_finished(const Progress *progress) {
    return progress->total && progress->done >= progress->total;
}

static void append_printable(Bytes *line, const char *text, size_t capacity) {
    char printable[TEXT_CAPACITY];
    string_printable(printable, capacity, text);
    bytes_printf(line, "%s", printable);
}

static void append_duration(Bytes *line, double seconds) {
    long whole = lround(fmin(fmax(seconds, 0), 1e9));
    if (whole >= 3600) {
        bytes_printf(line, "%ld:%02ld:%02ld", whole / 3600, whole / 60 % 60, whole % 60);
    } else {
        bytes_printf(line, "%ld:%02ld", whole / 60, whole % 60);
    }
}

/* The power of 1000 that leaves `value` at most three digits before the point. */
static double scale_of(double value, const char **prefix) {
    static const char *const PREFIXES[] = {"", "k", "M", "G", "T"};
    size_t power = 0;
    double scale = 1;
    while (value >= 1000 * scale && power + 1 < COUNT_OF(PREFIXES)) {
        scale *= 1000;
        power++;
    }
    *prefix = PREFIXES[power];
    return scale;
}

static void append_count(Bytes *line, const Progress *progress) {
    const char *prefix = "";
    bool is_size = progress->unit == PROGRESS_BYTES;
    double scale =
        is_size ? scale_of(fmax((double)progress->done, (double)progress->total), &prefix) : 1;
    int decimals = scale > 1;
    bytes_printf(line, "  %.*f", decimals, (double)progress->done / scale);
    if (progress->total) {
        bytes_printf(line, "/%.*f", decimals, (double)progress->total / scale);
    }
    if (is_size) {
        bytes_printf(line, " %sB", prefix);
    }
}

static void append_share(Bytes *line, const Progress *progress, int cells) {
    double share = fmin((double)progress->done / (double)progress->total, 1);
    bytes_printf(line, " %3d%%", (int)(share * 100 + 1e-9));
    if (cells) {
        int filled = (int)(share * cells);
        bytes_printf(line, " [");
        for (int i = 0; i < cells; i++) {
            bytes_append(line, i < filled ? "=" : " ", 1);
        }
        bytes_printf(line, "]");
    }
}

static void append_progress(Bytes *line, const Progress *progress, double seconds_left,
                            Layout layout) {
    append_printable(line, progress->activity, layout.name_capacity);
    if (progress->total) {
        append_share(line, progress, layout.bar_cells);
    }
    if (layout.count || !progress->total) {
        append_count(line, progress);
    }
    if (layout.loss && !isnan(progress->loss)) {
        bytes_printf(line, fabs(progress->loss) < 1e4 ? "  loss %.4f" : "  loss %.3g",
                     progress->loss);
    }
    if (layout.speed && progress->tokens_per_second > 0) {
        const char *prefix;
        double scale = scale_of(progress->tokens_per_second, &prefix);
        bytes_printf(line, "  %.*f%s tokens/s", scale > 1, progress->tokens_per_second / scale,
                     prefix);
    }
    if (progress_is_finished(progress)) {
        bytes_printf(line, "  in ");
        append_duration(line, progress->seconds);
    } else if (!isnan(seconds_left)) {
        bytes_printf(line, "  ");
        append_duration(line, seconds_left);
        bytes_printf(line, " left");
    }
}

void lines_progress(Bytes *line, const Progress *progress, double seconds_left) {
    append_progress(line, progress, seconds_left, PLAIN_LAYOUT);
}

/* Counts bytes, since no character of UTF-8 takes more columns than bytes. */
void lines_bar(Bytes *line, const Progress *progress, double seconds_left, size_t columns) {
    size_t start = line->size;
    for (size_t i = 0; i < COUNT_OF(BAR_LAYOUTS); i++) {
        bytes_truncate(line, start);
        append_progress(line, progress, seconds_left, BAR_LAYOUTS[i]);
        if (line->size - start <= columns) {
            return;
        }
    }
    size_t end = start + columns;
    while (end > start && (line->data[end] & 0xc0) == 0x80) {
        end--;
    }
    bytes_truncate(line, end);
}

static bool ends_with_any(const char *key, const char *const *endings) {
    while (*endings && !string_ends_with(key, *endings)) {
        endings++;
    }
    return *endings != NULL;
}

bool lines_is_detail(const char *key, bool has_overall) {
    static const char *const TIMINGS[] = {"_runtime", "_per_second", "total_flos", NULL};
    static const char *const SCORES[] = {"_precision", "_recall", "_f1", "_number", NULL};
    return ends_with_any(key, TIMINGS) ||
           (has_overall && !strstr(key, "overall_") && ends_with_any(key, SCORES));
}

static void append_value(Bytes *line, const char *key, const json_t *value, int *count) {
    if (!value || ++*count > MOST_LOGGED) {
        return;
    }
    bytes_printf(line, "%s", *count > 1 ? "  " : "");
    append_printable(line, key, TEXT_CAPACITY);
    bytes_printf(line, " ");
    if (json_is_integer(value)) {
        bytes_printf(line, "%" PRId64, (int64_t)json_integer_value(value));
    } else if (json_is_real(value)) {
        bytes_printf(line, "%.4g", json_real_value(value));
    } else {
        bytes_printf(line, "nan");
    }
}

void lines_log(Bytes *line, json_t *values) {
    const char *key;
    json_t *value;
    bool has_overall = false;
    json_object_foreach (values, key, value) {
        has_overall |= strstr(key, "overall_") != NULL;
    }
    int count = 0;
    append_value(line, "step", json_object_get(values, "step"), &count);
    append_value(line, "epoch", json_object_get(values, "epoch"), &count);
    json_object_foreach (values, key, value) {
        /* A null stands for a number that is not finite. */
        bool is_number = json_is_number(value) || json_is_null(value);
        if (is_number && !string_equal(key, "step") && !string_equal(key, "epoch") &&
            !lines_is_detail(key, has_overall)) {
            append_value(line, key, value, &count);
        }
    }
    if (count > MOST_LOGGED) {
        bytes_printf(line, "  and %d more", count - MOST_LOGGED);
    }
}
