/* A search's settings as Transformers stores them. */
#ifndef PACKTRAIN_SEARCH_GENERATION_CONFIG_H
#define PACKTRAIN_SEARCH_GENERATION_CONFIG_H

#include "base/event.h"
#include "model/config.h"
#include "search/settings.h"

#define GENERATION_CONFIG "generation_config.json"

/* What wins over the file, unless it is negative, NaN or NULL. */
typedef struct {
    int64_t beams, returned, max_length, min_length, no_repeat_size, samples, top_k;
    double length_penalty, repetition_penalty, temperature, top_p;
    const char *early_stopping;
    uint64_t seed;
    int64_t usual_length;  /* for a max_length that neither gives */
    bool takes_max_length; /* from the file; its max_new_tokens always counts */
    bool continues_source; /* so max_length and min_length would count the source, and are not read
                            */
} SearchFlags;

SearchSettings generation_config_read(ConfigReader *file, SearchFlags flags,
                                      const ModelConfig *model);

/* Names the keys that the search ignores, and Transformers does not. */
void generation_config_warn(const ConfigReader *file, SearchFlags flags, const char *path,
                            Listener listener);

/* Keeps the other keys of `earlier`, which may be NULL. `pad` is negative if there is none. */
bool generation_config_write(json_t *earlier, SearchSettings search, int64_t pad,
                             const char *folder, Error *error);

#endif
