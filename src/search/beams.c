/* Scores are f32, as in Transformers, so that close calls mostly go the same way. */
#include "search/beams.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    int32_t *tokens; /* `max_length` of each */
    int32_t *ancestors;
    float score;
} Beam;

typedef struct {
    size_t parent;
    int32_t token;
    float score;
} Continuation;

struct Beams {
    SearchSettings settings;
    size_t length; /* of the running beams */
    size_t running_count;
    Beam *running; /* the best first, like the next two */
    Beam *spare;
    Continuation *continuations; /* twice the beams, as up to half of them can end the text */
    size_t continuation_count;
    float *finished_scores;
    size_t finished_count;
    int32_t *best; /* of the finished texts */
    size_t best_length;
    Beam *all;
    int32_t *memory;
};

Beams *beams_new(SearchSettings settings, Error *error) {
    size_t count = settings.beams;
    Beams *beams = calloc(1, sizeof *beams);
    if (beams) {
        beams->all = calloc(2 * count, sizeof(Beam));
        beams->memory = calloc((4 * count + 1) * settings.max_length, sizeof(int32_t));
        beams->continuations = calloc(2 * count, sizeof(Continuation));
        beams->finished_scores = calloc(count, sizeof(float));
    }
    if (!beams || !beams->all || !beams->memory || !beams->continuations ||
        !beams->finished_scores) {
        (void)FAIL_MEMORY(error);
        beams_free(beams);
        return NULL;
    }
    beams->settings = settings;
    beams->settings.stopping = count == 1 ? STOP_AT_ONCE : settings.stopping;
    beams->running = beams->all;
    beams->spare = beams->all + count;
    beams->best = beams->memory;
    for (size_t i = 0; i < 2 * count; i++) {
        beams->all[i].tokens = beams->memory + (2 * i + 1) * settings.max_length;
        beams->all[i].ancestors = beams->all[i].tokens + settings.max_length;
    }
    beams_restart(beams);
    return beams;
}

void beams_free(Beams *beams) {
    if (beams) {
        free(beams->all);
        free(beams->memory);
        free(beams->continuations);
        free(beams->finished_scores);
        free(beams);
    }
}

void beams_restart(Beams *beams) {
    beams->length = beams->running_count = 1;
    beams->finished_count = beams->best_length = 0;
    beams->running[0].tokens[0] = beams->settings.start_token;
    beams->running[0].ancestors[0] = 0;
    beams->running[0].score = 0;
}

size_t beams_offers_needed(SearchSettings settings) {
    size_t banned = (settings.min_length > 1) + (settings.no_repeat_size ? settings.max_length : 0);
    return (settings.beams > 1 ? 2 * settings.beams : 1) + banned;
}

size_t beams_position(const Beams *beams) {
    return beams->length - 1;
}

/* A beam that is not in use repeats the first, and its offers are ignored. */
static const Beam *beam_at(const Beams *beams, size_t beam) {
    return &beams->running[beam < beams->running_count ? beam : 0];
}

int32_t beams_last_token(const Beams *beams, size_t beam) {
    return beam_at(beams, beam)->tokens[beams->length - 1];
}

const int32_t *beams_ancestors(const Beams *beams, size_t beam) {
    return beam_at(beams, beam)->ancestors;
}

static bool is_banned(const Beams *beams, const int32_t *tokens, int32_t next) {
    size_t run = beams->settings.no_repeat_size;
    for (size_t last = run - 1; run > 0 && last < beams->length; last++) {
        if (tokens[last] == next &&
            memcmp(tokens + last + 1 - run, tokens + beams->length + 1 - run,
                   (run - 1) * sizeof *tokens) == 0) {
            return true;
        }
    }
    return next == beams->settings.end_token && beams->length < beams->settings.min_length;
}

static void rank_continuations(Beams *beams, Offers offers) {
    Continuation *ranked = beams->continuations;
    size_t room = 2 * beams->settings.beams;
    size_t count = 0;
    for (size_t parent = 0; parent < beams->running_count; parent++) {
        const Beam *beam = &beams->running[parent];
        for (size_t i = parent * offers.count; i < (parent + 1) * offers.count; i++) {
            Continuation next = {parent, offers.tokens[i],
                                 beam->score + offers.log_probabilities[i]};
            if (count == room && next.score <= ranked[room - 1].score) {
                break;
            }
            if (!is_banned(beams, beam->tokens, next.token)) {
                count += count < room;
                size_t place = count - 1;
                for (; place > 0 && ranked[place - 1].score < next.score; place--) {
                    ranked[place] = ranked[place - 1];
                }
                ranked[place] = next;
            }
        }
    }
    beams->continuation_count = count;
}

static float penalised(const Beams *beams, float score, size_t generated) {
    return score / (float)pow((double)generated, beams->settings.length_penalty);
}

static void keep_text(Beams *beams, const Beam *beam) {
    beams->best_length = beams->length - 1;
    memcpy(beams->best, beam->tokens + 1, beams->best_length * sizeof(int32_t));
}

static void finish(Beams *beams, Continuation ending) {
    float *scores = beams->finished_scores;
    float score = penalised(beams, ending.score, beams->length);
    if (beams->finished_count == beams->settings.beams &&
        score <= scores[beams->finished_count - 1]) {
        return;
    }
    beams->finished_count += beams->finished_count < beams->settings.beams;
    size_t place = beams->finished_count - 1;
    for (; place > 0 && scores[place - 1] < score; place--) {
        scores[place] = scores[place - 1];
    }
    scores[place] = score;
    if (place == 0) {
        keep_text(beams, &beams->running[ending.parent]);
        beams->best[beams->best_length++] = ending.token;
    }
}

static void extend(Beams *beams, size_t index, Continuation next) {
    const Beam *parent = &beams->running[next.parent];
    Beam *beam = &beams->spare[index];
    memcpy(beam->tokens, parent->tokens, beams->length * sizeof(int32_t));
    memcpy(beam->ancestors, parent->ancestors, beams->length * sizeof(int32_t));
    beam->tokens[beams->length] = next.token;
    beam->ancestors[beams->length] = (int32_t)index;
    beam->score = next.score;
}

static bool can_improve(const Beams *beams) {
    SearchSettings settings = beams->settings;
    if (beams->finished_count < settings.beams) {
        return true;
    }
    bool longest_wins = settings.stopping == STOP_WHEN_IMPOSSIBLE && settings.length_penalty > 0;
    size_t generated = (longest_wins ? settings.max_length : beams->length) - 1;
    return settings.stopping != STOP_AT_ONCE &&
           penalised(beams, beams->running[0].score, generated) >
               beams->finished_scores[settings.beams - 1];
}

bool beams_advance(Beams *beams, Offers offers) {
    SearchSettings settings = beams->settings;
    rank_continuations(beams, offers);
    size_t count = 0;
    for (size_t rank = 0; rank < beams->continuation_count; rank++) {
        Continuation next = beams->continuations[rank];
        bool ends = next.token == settings.end_token || beams->length + 1 >= settings.max_length;
        if (ends && rank < settings.beams) {
            finish(beams, next);
        } else if (!ends && count < settings.beams) {
            extend(beams, count++, next);
        }
    }
    if (count == 0) {
        if (beams->finished_count == 0) { /* every token is banned */
            keep_text(beams, &beams->running[0]);
        }
        return false;
    }
    Beam *extended = beams->spare;
    beams->spare = beams->running;
    beams->running = extended;
    beams->running_count = count;
    beams->length++;
    return can_improve(beams);
}

const int32_t *beams_result(const Beams *beams, size_t *length) {
    *length = beams->best_length;
    return beams->best;
}
