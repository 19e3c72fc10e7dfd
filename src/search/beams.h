/* The search for one example's text, step by step, with the rules of Transformers' generate. */
#ifndef PACKTRAIN_SEARCH_BEAMS_H
#define PACKTRAIN_SEARCH_BEAMS_H

#include "base/error.h"
#include "search/settings.h"
#include "search/token_set.h"

typedef struct Beams Beams;

Beams *beams_new(SearchSettings settings, Error *error);
void beams_free(Beams *beams);

/* Starts a search. It borrows the source, and a sample depends only on that, the seed, the
 * example's id and which of the example's searches this is. */
void beams_start(Beams *beams, const int32_t *source, size_t length, size_t id, size_t number);

/* So many of each beam's first next tokens always hold those that the search can take. */
size_t beams_offers_needed(const SearchSettings *settings);

/* What the model is to be given. The start token has position 0. */
size_t beams_position(const Beams *beams);
int32_t beams_last_token(const Beams *beams, size_t beam);

/* For each position up to the present one, the beam that held this one's token then. */
const int32_t *beams_ancestors(const Beams *beams, size_t beam);

/* What the processors are to be given: the tokens of the prompt and the text so far, those that may
 * not come next, and the key of this step's random numbers. */
void beams_add_seen(const Beams *beams, size_t beam, TokenSet set);
void beams_add_banned(const Beams *beams, size_t beam, TokenSet set);
uint32_t beams_key(const Beams *beams, size_t beam);

/* An offer with a lower score must not be taken. */
#define RULED_OUT (-1e30)

/* For each beam in turn, `count` next tokens, by falling priority. */
typedef struct {
    const int32_t *tokens;
    const float *scores;     /* log-probabilities, as processed */
    const float *priorities; /* the same, but with noise in a search that samples */
    size_t count;
} Offers;

/* Returns whether the search goes on. */
bool beams_advance(Beams *beams, Offers offers);

/* When it is over: a text without its start token. Rank 0 is the best, and there are as many as
 * beams. If the bans left fewer, the last is repeated. */
const int32_t *beams_result(const Beams *beams, size_t rank, size_t *length);

#endif
