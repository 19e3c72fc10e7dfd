/* Text to token ids and back, equal to a model's Hugging Face tokenizer. */
#ifndef PACKTRAIN_TEXT_TOKENIZER_H
#define PACKTRAIN_TEXT_TOKENIZER_H

#include <stddef.h>
#include <stdint.h>

#include "base/bytes.h"
#include "base/error.h"
#include "base/hash.h"
#include "text/common/tokens.h"
#include "text/files/names.h"

/* Read-only once loaded, so threads may share it. */
typedef struct Tokenizer Tokenizer;

/* Has `fetch` bring into the folder, if they exist, the files that this tokenizer can use and check
 * those that are there. It is not asked for another class's vocabulary, as each question to a hub
 * takes a round trip. */
typedef bool FetchFile(void *context, const char *file, Error *error);
bool tokenizer_fetch(const char *folder, FetchFile *fetch, void *context, Error *error);

/* Reads tokenizer.json or, without it, the older vocabulary files, and the settings beside them. */
Tokenizer *tokenizer_load(const char *folder, Error *error);
void tokenizer_free(Tokenizer *tokenizer);

/* Writes into an existing folder what AutoTokenizer and tokenizer_load need to give these ids,
 * and removes the files of an earlier tokenizer. */
bool tokenizer_save(const Tokenizer *tokenizer, const char *folder, Error *error);

/* What encodes the texts that a model should write, as `text_target` does: mostly the tokenizer
 * itself, which owns the result. Use it only to encode. */
const Tokenizer *tokenizer_for_targets(const Tokenizer *tokenizer);

/* Appends the int32_t ids of UTF-8 `text`, without special tokens around them. A text may give
 * none. */
bool tokenizer_encode(const Tokenizer *tokenizer, const char *text, size_t size, Bytes *ids,
                      Error *error);

/* The same for one word of a sentence that is already split, as run_ner.py encodes it: with
 * is_split_into_words and, for RoBERTa, add_prefix_space. */
bool tokenizer_encode_word(const Tokenizer *tokenizer, const char *text, size_t size, Bytes *ids,
                           Error *error);

/* As tokenizer_encode, and appends a TextSpan for each id: the characters that it stands for. */
bool tokenizer_encode_with_offsets(const Tokenizer *tokenizer, const char *text, size_t size,
                                   Bytes *ids, Bytes *spans, Error *error);

/* Appends a TextSpan for each word of `text`, as the tokenizer splits it before looking words up,
 * without the white space around it. Where a tokenizer splits only at spaces, each sign of
 * punctuation is a word too, and so is each character of a script that is written without spaces.
 */
bool tokenizer_split_words(const Tokenizer *tokenizer, const char *text, size_t size, Bytes *spans,
                           Error *error);

/* Tokens that are tagged together, and what they stand for, without white space around it. */
typedef struct {
    size_t count;
    TextSpan span; /* empty for a token that is only white space */
} TokenGroup;

/* As tokenizer_encode, and appends a TokenGroup for each word, or with `by_token` for each token.
 * Punctuation and scripts without spaces are split as above, but no group ends inside a token or a
 * character, so the ids stay those of the whole text. */
bool tokenizer_encode_in_groups(const Tokenizer *tokenizer, const char *text, size_t size,
                                bool by_token, Bytes *ids, Bytes *groups, Error *error);

/* Appends the text of `ids` without special tokens. `tidy` also removes the spaces before
 * punctuation, as clean_up_tokenization_spaces does, except with BPE. Ids that have no token are
 * skipped. Fails for a decoder that is not supported, even without ids. */
bool tokenizer_decode(const Tokenizer *tokenizer, const int32_t *ids, size_t count, bool tidy,
                      Bytes *text, Error *error);

TokenFrame tokenizer_frame(const Tokenizer *tokenizer);

PairFrame tokenizer_pair_frame(const Tokenizer *tokenizer);

/* Each is -1 when there is no such token. */
int32_t tokenizer_mask_id(const Tokenizer *tokenizer);
int32_t tokenizer_pad_id(const Tokenizer *tokenizer);

/* The text of the token with a name such as "eos_token", or NULL. */
const char *tokenizer_named_token(const Tokenizer *tokenizer, const char *name);

/* Names an added token as the pad token, also in what is saved. Any other id changes nothing. */
bool tokenizer_set_pad(Tokenizer *tokenizer, int32_t id, Error *error);

/* Whether the token joins the one before it in a word: it has WordPiece's "##", or lacks the space
 * mark of BPE and Unigram. False for special and added tokens, and for any id out of range. */
bool tokenizer_continues_word(const Tokenizer *tokenizer, int32_t id);

/* Changes whenever the ids could. */
bool tokenizer_digest(const Tokenizer *tokenizer, Digest *digest, Error *error);

/* One more than the largest id. */
int32_t tokenizer_size(const Tokenizer *tokenizer);

/* Its steps and tokens, as the text of a tokenizer.json. */
const char *tokenizer_description(const Tokenizer *tokenizer);

/* model_max_length, or 0 when the files set no usable limit. */
int32_t tokenizer_max_length(const Tokenizer *tokenizer);

/* As the files have it. Setting it changes what is saved, so do that before threads share it. */
Truncation tokenizer_truncation(const Tokenizer *tokenizer);
bool tokenizer_set_truncation(Tokenizer *tokenizer, Truncation truncation, Error *error);

#endif
