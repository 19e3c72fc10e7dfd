/* BertNormalizer: cleans text, sets ideographs apart, strips accents and lowers the case. */
#ifndef PACKTRAIN_TEXT_BERT_NORMALIZER_H
#define PACKTRAIN_TEXT_BERT_NORMALIZER_H

#include <jansson.h>

#include "base/error.h"
#include "text/unicode.h"

/* A zeroed one changes nothing. */
typedef struct {
    bool clean;
    bool space_ideographs;
    bool strip_accents;
    bool lower;
} BertNormalizer;

/* Bytes of room for each byte of text: a character at most triples, and sorting needs a copy. */
enum { BERT_NORMALIZER_ROOM = 6 };

/* From the "normalizer" of a tokenizer.json, which may be absent or null. */
bool bert_normalizer_read(BertNormalizer *normalizer, json_t *description, Error *error);

/* Returns the size written to `out`. */
size_t bert_normalizer_apply(const BertNormalizer *normalizer, Text text, char *out);

#endif
