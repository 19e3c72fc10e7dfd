/* A tokenizer's model turns one word into tokens. Each type is a file, and a row in model.c. */
#ifndef PACKTRAIN_TEXT_MODEL_H
#define PACKTRAIN_TEXT_MODEL_H

#include "base/bytes.h"
#include "base/error.h"
#include "text/common/tokenizer_json.h"
#include "text/common/tokens.h"
#include "text/pipeline/vocabulary.h"

/* Where a model appends a word's tokens. */
typedef struct {
    Bytes *ids;
    Bytes *spans; /* a TextSpan of the word's bytes for each id; NULL when nobody needs them */
} WordTokens;

static inline void word_tokens_add(WordTokens tokens, int32_t id, size_t start, size_t end) {
    BYTES_PUSH(tokens.ids, int32_t, id);
    if (tokens.spans) {
        bytes_append(tokens.spans, &(TextSpan){start, end}, sizeof(TextSpan));
    }
}

/* Drops all but the first `kept` of the last `count` tokens. */
void word_tokens_keep(WordTokens tokens, size_t count, size_t kept);

typedef struct SubwordModel SubwordModel;
struct SubwordModel {
    void (*encode)(const SubwordModel *model, Text word, WordTokens tokens);
    const void *state; /* of its type */
    Vocabulary vocabulary;
    int32_t unknown; /* -1 if what is unknown is dropped */
    Text prefix;     /* of a token that continues a word; `data` is NULL but for WordPiece */
    int32_t
        *byte_ids; /* of "<0x00>" and on, with -1 for a missing one; NULL without byte fallback */
    bool keeps_unknown_text; /* so that its spaces are trimmed from offsets */
    bool is_never_tidied;    /* Transformers does not tidy the decoded text of BPE */
    /* Scores count as written, as in Transformers' classes, not as the tokenizers package reads
     * them. */
    bool has_exact_scores;
    bool sums_in_f32; /* as SentencePiece does, which decides between splits that tie */
};

/* Whether the "model" of a tokenizer.json is of a known type. */
bool subword_model_check_type(const json_t *settings, Error *error);

/* `settings` is that "model", with a checked vocabulary. `model` comes with only
 * the last two members set. Fills in the text of each id in `tokens`. The arena owns all. */
bool subword_model_load(SubwordModel *model, json_t *settings, Text *tokens, Arena *arena,
                        Error *error);

/* Whether byte fallback has a token for each byte of `text`. */
bool subword_model_has_bytes(const SubwordModel *model, Text text);

/* The rest of subword_model_load, once the vocabulary is there. */
typedef bool LoadModel(SubwordModel *model, json_t *settings, Arena *arena, Error *error);
LoadModel wordpiece_load, bpe_load, unigram_load, renumbered_load;

#endif
