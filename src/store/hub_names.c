#include "store/hub_names.h"

#include <string.h>

#include "base/strings.h"

bool hub_is_word(const char *text, size_t length) {
    const char *allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._";
    return length > 0 && length <= 96 && strspn(text, allowed) >= length &&
           !strchr("-.", text[0]) && !strchr("-.", text[length - 1]);
}

bool hub_is_model_name(const char *text) {
    const char *slash = strchr(text, '/');
    const char *model = slash ? slash + 1 : text;
    return (!slash || hub_is_word(text, (size_t)(slash - text))) &&
           hub_is_word(model, strlen(model)) && !strstr(text, "--") && !strstr(text, "..") &&
           !string_ends_with(text, ".git");
}

bool hub_is_inner_path(const char *text) {
    for (;;) {
        size_t length = strcspn(text, "/");
        if (length <= 2 && strspn(text, ".") == length) {
            return false;
        }
        if (!text[length]) {
            return true;
        }
        text += length + 1;
    }
}

bool hub_is_hex(const char *text, size_t digits) {
    return text && strspn(text, "0123456789abcdef") == digits && !text[digits];
}
