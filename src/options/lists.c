/* The flags whose items the rest of the library needs one by one. */
#include "options/lists.h"

#include <string.h>
#include <strings.h>

#include "options/row.h"

/* Spaces beside commas are dropped. NULL if the text is not UTF-8. */
static json_t *split(const char *text, const char *separator) {
    json_t *items = json_array();
    for (bool more = true; items && more;) {
        size_t whole = strcspn(text, separator);
        size_t start = *separator == ',' ? strspn(text, " ") : 0;
        size_t end = whole;
        while (*separator == ',' && end > start && text[end - 1] == ' ') {
            end--;
        }
        if (json_array_append_new(items, json_stringn(text + start, end - start)) != 0) {
            json_decref(items);
            items = NULL;
        }
        more = text[whole] != '\0';
        text += whole + more;
    }
    return items;
}

json_t *options_split(const char *list) {
    return list ? split(list, ",") : NULL;
}

bool lists_has_only_strings(const json_t *array) {
    size_t i = 0;
    while (json_is_string(json_array_get(array, i))) {
        i++;
    }
    return i > 0 && i == json_array_size(array);
}

json_t *options_labels(const Options *options) {
    const char *text = options->label_list;
    if (!text) {
        return NULL;
    }
    json_t *labels = json_loads(text, 0, NULL);
    if (lists_has_only_strings(labels)) {
        return labels;
    }
    json_decref(labels);
    return split(text, strchr(text, '\n') ? "\n" : ",");
}

bool lists_check_labels(const Options *options, Error *error) {
    json_t *labels = options_labels(options);
    bool ok = labels || !options->label_list || FAIL_INPUT(error, "--label_list is not UTF-8");
    json_t *seen = json_object();
    for (size_t i = 0; ok && i < json_array_size(labels); i++) {
        const char *label = json_string_value(json_array_get(labels, i));
        ok = (*label || FAIL_INPUT(error, "label %zu of --label_list is empty", i + 1)) &&
             (!json_object_get(seen, label) ||
              FAIL_INPUT(error, "--label_list has \"%.200s\" twice", label));
        json_object_set_new(seen, label, json_true());
    }
    json_decref(seen);
    json_decref(labels);
    return ok;
}

/* Appends the integrations that are missing here to `others`. */
static bool names_tensorboard(const Options *options, Bytes *others) {
    bool found = false;
    json_t *names = split(options->report_to, ",");
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        if (strcasecmp(name, "tensorboard") == 0 || strcasecmp(name, "all") == 0) {
            found = true;
        } else if (*name && strcasecmp(name, "none") != 0 && strcasecmp(name, "wandb") != 0) {
            bytes_printf(others, " %s", name);
        }
    }
    json_decref(names);
    return found;
}

bool lists_reports_to(const Options *options, const char *service) {
    bool found = false;
    json_t *names = options_split(options->report_to);
    for (size_t i = 0; i < json_array_size(names); i++) {
        found |= strcasecmp(json_string_value(json_array_get(names, i)), service) == 0;
    }
    json_decref(names);
    return found;
}

bool options_want_tensorboard(const Options *options) {
    if (!GIVEN(options, report_to)) {
        return options->logging_dir != NULL;
    }
    Bytes others = {0};
    bool found = options->report_to && names_tensorboard(options, &others);
    bytes_free(&others);
    return found;
}

void lists_report_integrations(const Options *options, Listener listener) {
    Bytes others = {0};
    if (options->report_to) {
        names_tensorboard(options, &others);
    }
    if (others.size > 0) {
        event_warning(listener,
                      "--report_to%s has no effect: logs go to the console, trainer_state.json, "
                      "report.html, TensorBoard and wandb only",
                      bytes_text(&others));
    }
    if (options->logging_dir && !options_want_tensorboard(options)) {
        event_note(listener, "--logging_dir has no effect without --report_to tensorboard");
    }
    bytes_free(&others);
}
