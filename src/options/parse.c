/* The command line. */
#include <string.h>
#include <strings.h>

#include "base/strings.h"
#include "options/json_form.h"
#include "options/names.h"

typedef struct {
    const char *const *next;
    const char *const *end;
    const OptionRow *last; /* the flag before `next`, if any */
} Arguments;

static bool is_flag(const char *argument) {
    return string_starts_with(argument, "--");
}

static bool is_json_file(const char *argument) {
    const char *extension = strrchr(argument, '.');
    return !is_flag(argument) && extension && strcasecmp(extension, ".json") == 0;
}

static const char *take_value(Arguments *arguments) {
    return arguments->next < arguments->end && !is_flag(*arguments->next) ? *arguments->next++
                                                                          : NULL;
}

/* Advice on an argument that copying a command has damaged, or NULL. */
static const char *pasting_advice(const char *argument) {
    static const char EN_DASH[] = "\xe2\x80\x93";
    static const char EM_DASH[] = "\xe2\x80\x94";
    if (!argument[strspn(argument, "\\ \t\r\n")]) {
        return "in a command of several lines, nothing may follow a line's final backslash";
    }
    if (string_starts_with(argument, EN_DASH) || string_starts_with(argument, EM_DASH)) {
        return "it starts with a long dash, where a flag has two plain ones";
    }
    return NULL;
}

/* Only the part before a space or "=" is quoted, as a secret could follow. */
static bool fail_stray(const char *argument, const OptionRow *last, Error *error) {
    if (last && last->secret) {
        return FAIL_INPUT(error, "--%s takes one value, but more follow it", last->name);
    }
    const char *advice = pasting_advice(argument);
    if (!advice) {
        advice = is_json_file(argument)
                     ? "a JSON file of flags must come first"
                     : "flags start with --, and a value with spaces needs quotes";
    }
    int shown = (int)strcspn(argument, "= ");
    return FAIL_INPUT(error, "unexpected argument \"%.*s\"%s%s; %s", shown < 200 ? shown : 200,
                      argument, last ? " after --" : "", last ? last->name : "", advice);
}

/* What looks like a damaged flag is not taken for one more value. */
static bool has_further_value(const Arguments *arguments) {
    return arguments->next < arguments->end && **arguments->next != '-' &&
           !pasting_advice(*arguments->next);
}

static bool assign_several(Options *options, const OptionRow *row, const char *first,
                           Arguments *arguments, Error *error) {
    Bytes items = {0};
    bytes_printf(&items, "%s", first);
    while (has_further_value(arguments)) {
        bytes_printf(&items, "%s%s", option_separator(row), *arguments->next++);
    }
    bool ok =
        items.failed ? FAIL_MEMORY(error) : option_assign(options, row, bytes_text(&items), error);
    bytes_free(&items);
    return ok;
}

static bool parse_flag(Options *options, Arguments *arguments, Error *error) {
    const char *argument = *arguments->next++;
    if (!is_flag(argument)) {
        return fail_stray(argument, arguments->last, error);
    }
    Word name = {argument + 2, (int)strcspn(argument + 2, "= ")};
    const char *rest = name.text + name.size;
    Flag flag;
    if (!names_find_flag(name, &flag, error)) {
        return false;
    }
    const OptionRow *row = arguments->last = flag.row;
    if (*rest == ' ') {
        return FAIL_INPUT(error, "--%s and what follows it arrived as one argument; split them",
                          row->name);
    }
    const char *value = *rest ? rest + 1 : take_value(arguments);
    if (flag.negated) {
        return value ? FAIL_INPUT(error, "--no_%s takes no value", row->name)
                     : option_assign(options, row, "false", error);
    }
    if (!value) {
        value = row->type == OPTION_BOOL ? "true" : row->bare;
    }
    if (!value) {
        return FAIL_INPUT(error, "--%s needs a value", row->name);
    }
    return option_separator(row) ? assign_several(options, row, value, arguments, error)
                                 : option_assign(options, row, value, error);
}

bool options_parse(Options *options, int argc, const char *const *argv, Error *error) {
    if (argc <= 0) {
        return true;
    }
    Arguments arguments = {argv, argv + argc, NULL};
    bool ok = !is_json_file(argv[0]) || json_form_read(options, *arguments.next++, error);
    while (ok && arguments.next < arguments.end) {
        ok = parse_flag(options, &arguments, error);
    }
    return ok;
}
