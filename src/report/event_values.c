#include "report/event_values.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/strings.h"
#include "report/lines.h"
#include "report/markup.h"

double value_number(const json_t *object, const char *key) {
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

const char *value_text(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

bool value_is_true(const json_t *object, const char *key) {
    return json_is_true(json_object_get(object, key));
}

const char *values_score_name(json_t *row, const char *key, const char *split) {
    static const char OVERALL[] = "overall_";
    const json_t *value = json_object_get(row, key);
    if (string_equal(key, "perplexity")) { /* run_mlm gives it no prefix */
        return string_equal(split, "eval") ? key : NULL;
    }
    if (!string_starts_with(key, split) || key[strlen(split)] != '_' ||
        !(json_is_number(value) || json_is_null(value))) {
        return NULL;
    }
    const char *name = key + strlen(split) + 1;
    bool has_overall =
        json_object_get(row, "eval_overall_f1") || json_object_get(row, "predict_overall_f1");
    if (string_equal(name, "samples") || lines_is_detail(key, has_overall)) {
        return NULL;
    }
    return string_starts_with(name, OVERALL) ? name + strlen(OVERALL) : name;
}

/* The name of a file in one of the Python package's temporary folders, or NULL. */
static const char *temporary_name(const char *path) {
    static const char FOLDER[] = "/packtrain-data-";
    const char *folder = path ? strstr(path, FOLDER) : NULL;
    const char *slash = folder ? strchr(folder + 1, '/') : NULL;
    return slash && slash + 1 == path_name(path) ? slash + 1 : NULL;
}

static bool names_temporary(const json_t *value) {
    return temporary_name(json_string_value(value)) ||
           temporary_name(json_string_value(json_array_get(value, 0)));
}

bool values_split_is_in_memory(const json_t *state, bool is_test) {
    const json_t *flags = json_object_get(state, "flags");
    const json_t *file = json_object_get(flags, is_test ? "test_file" : "validation_file");
    return value_is_true(json_object_get(state, "findings"), "is_indexed") ||
           names_temporary(file ? file : json_object_get(flags, "train_file"));
}

bool values_use_memory(const json_t *state) {
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (json_object_get(state, "flags"), name, value) {
        if (names_temporary(value)) {
            return true;
        }
    }
    return false;
}

/* In the fewest digits that give the same number back. */
static void append_real(Bytes *out, double value) {
    char text[32] = "";
    for (int digits = 15; digits <= 17 && (!*text || strtod(text, NULL) != value); digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
    }
    bytes_printf(out, "%s", text);
}

void value_append_text(Bytes *out, const json_t *value) {
    const char *text = json_string_value(value);
    if (text) {
        const char *name = temporary_name(text);
        bytes_printf(out, "%s", name ? name : text);
    } else if (json_is_real(value)) {
        append_real(out, json_real_value(value));
    } else if (json_is_array(value)) {
        for (size_t i = 0; i < json_array_size(value); i++) {
            bytes_printf(out, "%s", i > 0 ? ", " : "");
            value_append_text(out, json_array_get(value, i));
        }
    } else if (value && !json_is_null(value)) {
        char *dump = json_dumps(value, JSON_ENCODE_ANY);
        bytes_printf(out, "%s", dump ? dump : "");
        out->failed |= !dump;
        free(dump);
    }
}

static void append_argument(Bytes *out, const json_t *value, bool is_first) {
    Bytes text = {0};
    value_append_text(&text, value);
    /* After a space it would be taken for a flag. */
    bytes_printf(out, is_first && string_starts_with(bytes_text(&text), "--") ? "=" : " ");
    markup_shell(out, bytes_text(&text));
    out->failed |= text.failed;
    bytes_free(&text);
}

void values_command(Bytes *out, const json_t *state) {
    bytes_printf(out, "packtrain ");
    markup_shell(out, value_text(state, "task"));
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (json_object_get(state, "flags"), name, value) {
        bytes_printf(out, " \\\n  --%s", name);
        for (size_t i = 0; i < json_array_size(value); i++) {
            append_argument(out, json_array_get(value, i), i == 0);
        }
        if (json_array_size(value) == 0 && !json_is_true(value)) {
            append_argument(out, value, true);
        }
    }
}

void values_folder_name(Bytes *out, const json_t *state) {
    const char *folder = value_text(state, "output_dir");
    Path whole;
    if (folder) { /* it may end in a slash, or be "." */
        bytes_printf(out, "%s", path_name(realpath(folder, whole.text) ? whole.text : folder));
    }
}
