/* The search for one example's text, step by step, with the rules of Transformers' generate. */
#ifndef PACKTRAIN_SEARCH_BEAMS_H
#define PACKTRAIN_SEARCH_BEAMS_H

#include "base/error.h"
#include "search/settings.h"

typedef struct Beams Beams;

/* Starts a search. */
Beams *beams_new(SearchSettings settings, Error *error);
void beams_free(Beams *beams);
void beams_restart(Beams *beams);

/* So many of each beam's likeliest next tokens always hold those that the search can take. */
size_t beams_offers_needed(SearchSettings settings);

/* What the model is to be given. */
size_t beams_position(const Beams *beams);
int32_t beams_last_token(const Beams *beams, size_t beam);

/* For each position up to the present one, the beam that held this one's token then. */
const int32_t *beams_ancestors(const Beams *beams, size_t beam);

/* For each beam in turn, `count` next tokens, the likeliest first. */
typedef struct {
    const int32_t *tokens;
    const float *log_probabilities;
    size_t count;
} Offers;

/* Returns whether the search goes on. */
bool beams_advance(Beams *beams, Offers offers);

/* When it is over: the best text, without its start token. */
const int32_t *beams_result(const Beams *beams, size_t *length);

#endif
