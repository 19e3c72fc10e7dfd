/* What a tokenizer gives beside ids. */
#ifndef PACKTRAIN_TEXT_COMMON_TOKENS_H
#define PACKTRAIN_TEXT_COMMON_TOKENS_H

#include <stddef.h>
#include <stdint.h>

/* Bytes of the original text. */
typedef struct {
    size_t start, end;
} TextSpan;

/* The special tokens around one text, such as [CLS] and [SEP]. The tokenizer owns the arrays. */
typedef struct {
    const int32_t *before;
    size_t before_count;
    const int32_t *after;
    size_t after_count;
} TokenFrame;

/* The special tokens around two texts. `before`, the first text and `between` have token type 0. */
typedef struct {
    const int32_t *before;
    size_t before_count;
    const int32_t *between;
    size_t between_count;
    const int32_t *after;
    size_t after_count;
    int32_t second_type; /* of the second text and `after`; 0 if the tokenizer gives no types */
} PairFrame;

/* Where a text that is too long loses tokens. */
typedef enum { TRUNCATE_RIGHT, TRUNCATE_LEFT, TRUNCATE_MIDDLE } Truncation;

#endif
