#include "text/offsets.h"

#include <utf8proc.h>

#include "text/common/unicode.h"

void offsets_list(const char *text, OffsetUnit unit, Bytes *offsets) {
    Text whole = {text, strlen(text)};
    for (size_t at = 0; at < whole.size;) {
        BYTES_PUSH(offsets, size_t, at);
        bool is_bare_lf = text[at] == '\n' && (at == 0 || text[at - 1] != '\r');
        if (text_next(whole, &at) > 0xffff ? unit == OFFSET_UTF16
                                           : is_bare_lf && unit == OFFSET_CRLF) {
            BYTES_PUSH(offsets, size_t, NO_OFFSET);
        }
    }
    BYTES_PUSH(offsets, size_t, whole.size);
}

size_t offsets_find(const Bytes *offsets, size_t byte) {
    size_t low = 0;
    for (size_t high = BYTES_COUNT(offsets, size_t); low < high;) {
        size_t middle = low + (high - low) / 2;
        if (BYTES_ITEMS(offsets, size_t)[middle] < byte) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

TextSpan offsets_trim(const char *text, TextSpan span) {
    unicode_prepare();
    Text inner = {text + span.start, span.end - span.start};
    size_t start = text_skip_spaces(inner, 0);
    size_t end = start < inner.size ? text_skip_spaces_back(inner, inner.size) : start;
    return (TextSpan){span.start + start, span.start + end};
}

/* Each ideograph may be a word. */
static bool is_inside_word(const char *text, size_t at) {
    Text whole = {text, at + strnlen(text + at, 4)};
    if (at == 0 || at == whole.size) {
        return false;
    }
    unsigned before = unicode_classes(text_previous(whole, &(size_t){at}));
    unsigned after = unicode_classes(text_next(whole, &at));
    return (before & after & UNICODE_WORD) && !((before | after) & UNICODE_IDEOGRAPH);
}

bool offsets_fit_words(const char *text, TextSpan span) {
    TextSpan trimmed = offsets_trim(text, span);
    return trimmed.start == span.start && trimmed.end == span.end &&
           !is_inside_word(text, span.start) && !is_inside_word(text, span.end);
}

bool offsets_split_letters(const char *text, size_t at) {
    if (at == 0 || !text[at]) {
        return false;
    }
    Text whole = {text, at + strnlen(text + at, 4)};
    int32_t before = text_previous(whole, &(size_t){at});
    return (utf8proc_islower(before) || utf8proc_isupper(before)) &&
           utf8proc_islower(text_next(whole, &at));
}
