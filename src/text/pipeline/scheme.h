/* A scheme is one way to split text, such as WordPiece. Each is a file that defines a Scheme, and a
 * row of the table in scheme.c. Files, added tokens and the frame are the same for all. */
#ifndef PACKTRAIN_TEXT_SCHEME_H
#define PACKTRAIN_TEXT_SCHEME_H

#include <jansson.h>

#include "base/arena.h"
#include "base/bytes.h"
#include "text/unicode.h"

/* The steps of one loaded tokenizer. Texts are valid UTF-8. */
typedef struct {
    const void *state;
    size_t room; /* bytes that `normalize` may use for each byte of text */
    size_t (*normalize)(const void *state, Text text, char *out);
    /* Appends the int32_t ids of a normalized text that holds no added token. */
    void (*encode)(const void *state, Text text, Bytes *ids);
    /* The same within a word of a sentence that is already split. */
    void (*encode_word)(const void *state, Text text, Bytes *ids);
    bool *continues_word; /* for each id */
    /* Scores count as written, as in Transformers, not as the tokenizers package reads them. */
    bool exact_scores;
    /* The size of the first word of a text as written; NULL for BERT's words. */
    size_t (*first_word_size)(Text text);
} Steps;

typedef struct {
    const char *type;     /* of the "model" in a description */
    const char *telltale; /* a key of that model, for old files without a type */

    /* From any description with such a model. The arena owns the state. `ids` is the checked
     * vocabulary, and `steps` comes with `exact_scores` set, and `continues_word` all false. */
    bool (*load)(json_t *description, json_t *ids, Arena *arena, Steps *steps, Error *error);
} Scheme;

extern const Scheme WORDPIECE, BYTE_BPE, UNIGRAM;

/* The scheme of a description's model. */
const Scheme *scheme_find(const json_t *description, Error *error);

#endif
