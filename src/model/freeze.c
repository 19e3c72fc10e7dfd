#include "model/parameters.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "base/strings.h"

enum { LONGEST_PATTERN = 200 };

static bool matches(const Parameter *parameter, const char *pattern, int size) {
    char dotted[LONGEST_PATTERN + sizeof "*..*"];
    char name[512];
    snprintf(dotted, sizeof dotted, "*.%.*s.*", size, pattern);
    snprintf(name, sizeof name, ".%s.", parameter->name);
    return string_equal(dotted, "*.body.*") ? !parameter->in_head : fnmatch(dotted, name, 0) == 0;
}

static bool freeze_matching(Parameters *parameters, const char *pattern, size_t size,
                            Error *error) {
    while (size > 0 && strchr(". ", pattern[size - 1])) { /* prefixes in Python end in a dot */
        size--;
    }
    if (size > LONGEST_PATTERN) {
        return FAIL_INPUT(error, "a name in --freeze is longer than %d bytes", LONGEST_PATTERN);
    }
    Parameter *all = BYTES_ITEMS(&parameters->items, Parameter);
    size_t count = parameters_count(parameters);
    bool found = false;
    for (size_t i = 0; i < count; i++) {
        if (matches(&all[i], pattern, (int)size)) {
            all[i].frozen = found = true;
        }
    }
    return found || FAIL_INPUT(error,
                               "--freeze \"%.*s\" matches no weight; use body, or parts of names "
                               "like %s and %s",
                               (int)size, pattern, all[0].name, all[count / 2].name);
}

bool parameters_freeze(Parameters *parameters, const char *patterns, Error *error) {
    for (bool more = true; more;) {
        patterns += strspn(patterns, " ");
        size_t size = strcspn(patterns, ",");
        if (!freeze_matching(parameters, patterns, size, error)) {
            return false;
        }
        more = patterns[size] != '\0';
        patterns += size + more;
    }
    for (size_t i = 0; i < parameters_count(parameters); i++) {
        if (!parameters_at(parameters, i)->frozen) {
            return true;
        }
    }
    return FAIL_INPUT(error, "--freeze leaves nothing to train; name fewer modules");
}
