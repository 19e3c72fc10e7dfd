/* What other classes share with T5's. */
#ifndef PACKTRAIN_TEXT_CLASSES_T5_H
#define PACKTRAIN_TEXT_CLASSES_T5_H

#include "text/files/settings.h"

/* Reads "extra_ids", and leaves `*count` as it is without that setting. */
bool t5_count_sentinels(const TokenizerSettings *settings, int *count, Error *error);

/* Makes that many sentinels special tokens, unless the files list those. */
bool t5_list_sentinels(TokenizerSettings *settings, int count, Error *error);

/* A new post-processor that puts the end token, which is among the `added`, after each text. */
json_t *t5_describe_frame(const TokenizerSettings *settings, json_t *added);

#endif
