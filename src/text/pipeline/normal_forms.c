#include "text/pipeline/normal_forms.h"

#include <stdlib.h>

typedef struct {
    int32_t character;
    int32_t order; /* its combining class */
    /* How many characters of the text it stands for. As in the tokenizers package, this moves with
     * a mark that is sorted, and origins are then dealt out from left to right. */
    size_t taken;
    size_t place; /* before sorting */
} Part;

static int compare_marks(const void *left, const void *right) {
    const Part *a = left, *b = right;
    return a->order != b->order ? a->order - b->order
                                : (a->place > b->place) - (a->place < b->place);
}

static void decompose(Text text, bool is_compatible, Bytes *parts) {
    for (size_t offset = 0; offset < text.size;) {
        int32_t characters[UNICODE_MAX_DECOMPOSED];
        size_t count = unicode_decompose(text_next(text, &offset), is_compatible, characters);
        for (size_t i = 0; i < count; i++) {
            Part part = {characters[i], unicode_combining_class(characters[i]), i == 0,
                         parts->size};
            bytes_append(parts, &part, sizeof part);
        }
    }
}

static void sort_marks(Part *parts, size_t count) {
    for (size_t start = 0, end = 0; start < count; start = ++end) {
        while (end < count && parts[end].order) {
            end++;
        }
        if (end - start > 1) {
            qsort(parts + start, end - start, sizeof *parts, compare_marks);
        }
    }
}

/* Returns the new count. A mark between two characters keeps them apart unless its class is lower
 * than the second's. */
static size_t compose(Part *parts, size_t count) {
    Part *starter = NULL, *end = parts;
    for (size_t i = 0; i < count; i++) {
        Part part = parts[i];
        bool reaches = starter && (end - 1 == starter || end[-1].order < part.order);
        int32_t composed = reaches ? unicode_compose(starter->character, part.character) : 0;
        if (composed) {
            starter->character = composed;
            starter->taken += part.taken;
        } else {
            starter = part.order ? starter : end;
            *end++ = part;
        }
    }
    return (size_t)(end - parts);
}

static void normalize_run(NormalForm form, Rewrite *rewrite, size_t start, size_t end,
                          Bytes *memory) {
    bytes_truncate(memory, 0);
    decompose(text_slice(rewrite->in.text, start, end), form.is_compatible, memory);
    if (memory->failed) {
        rewrite->guard->fault = FAULT_MEMORY;
        return;
    }
    Part *parts = BYTES_ITEMS(memory, Part);
    size_t count = BYTES_COUNT(memory, Part);
    sort_marks(parts, count);
    count = form.composes ? compose(parts, count) : count;
    for (size_t i = 0, at = start, next = start; i < count; i++, at = next) {
        int32_t replaced = -1;
        for (size_t taken = 0; taken < parts[i].taken; taken++) {
            replaced = text_next(rewrite->in.text, &next);
        }
        if (parts[i].taken != 1 || replaced != parts[i].character) {
            rewrite_put(rewrite, at, next, parts[i].character,
                        parts[i].taken || at == 0 ? at : at - 1);
        }
    }
}

/* Nothing joins or passes an ASCII character from its left, so each run of others is done alone,
 * with the character before it. */
void normal_form_apply(NormalForm form, Rewrite *rewrite) {
    Text text = rewrite->in.text;
    Bytes memory = {0};
    for (size_t start, end = 0; (start = text_skip_ascii(text, end)) < text.size;) {
        unsigned classes = 0;
        for (end = start; end < text.size && (uint8_t)text.data[end] >= 0x80;) {
            classes |= unicode_classes(text_next(text, &end));
        }
        if (form.composes || classes & (UNICODE_NORMALIZES | UNICODE_COMPATIBLE)) {
            normalize_run(form, rewrite, start - (start > 0), end, &memory);
        }
    }
    bytes_free(&memory);
}
