/* What sentence-transformers keeps beside a model: how its tokens' vectors become one. */
#ifndef PACKTRAIN_MODEL_SENTENCE_CONFIG_H
#define PACKTRAIN_MODEL_SENTENCE_CONFIG_H

#include <jansson.h>
#include <stdint.h>

#include "store/file_digests.h"
#include "store/hub.h"

/* As a list's items. */
#define SENTENCE_FILES                                                                             \
    "modules.json", "sentence_bert_config.json", "config_sentence_transformers.json", (POOLING_FILE)

typedef enum { POOLING_MEAN, POOLING_FIRST, POOLING_LAST, POOLING_KINDS } Pooling;

/* A zeroed SentenceConfig is that of a plain encoder. */
typedef struct {
    bool is_stored;
    Pooling pooling;
    bool skips_prompt; /* in pooling */
    bool normalizes;
    bool lowers_case;
    int64_t max_length; /* or 0 */
    int64_t kept_width; /* of each vector; 0 for all */
    json_t *settings;   /* config_sentence_transformers.json, with the prompts; owned */
} SentenceConfig;

/* Changes nothing if the repo has no pooling module, and fails if it has any module or setting that
 * packtrain would not compute. */
bool sentence_config_read(SentenceConfig *config, Repo *repo, Error *error);

/* In the layout that all versions of sentence-transformers read. `width` is the model's. */
bool sentence_config_save(const SentenceConfig *config, int64_t width, int64_t max_length,
                          const char *folder, Error *error);

#endif
