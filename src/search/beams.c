/* Scores are f32, as in Transformers, so that close calls mostly go the same way. */
#include "search/beams.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "base/sizes.h"

typedef struct {
    int32_t *tokens; /* `max_length` of each */
    int32_t *ancestors;
    float score;
} Beam;

typedef struct {
    int32_t *tokens; /* without the start token */
    size_t length;
    float score;
} Finished;

typedef struct {
    size_t parent;
    int32_t token;
    float score, priority;
} Continuation;

struct Beams {
    SearchSettings settings;
    const int32_t *earlier; /* the prompt before the start token */
    size_t earlier_count;
    size_t max_length; /* after this prompt */
    uint64_t key;
    size_t length; /* of the running beams */
    size_t running_count;
    Beam *running; /* the best first, like the next three */
    Beam *spare;
    Continuation *continuations;
    size_t continuation_count;
    Finished *finished;
    size_t finished_count;
    Beam *all;
    int32_t *memory;
};

/* As many as beams must be left when each beam's best tokens all end the text. */
size_t beams_offers_needed(const SearchSettings *settings) {
    return settings->beams > 1 ? larger(2, 1 + settings->end_token_count) * settings->beams : 1;
}

Beams *beams_new(SearchSettings settings, Error *error) {
    size_t count = settings.beams;
    Beams *beams = calloc(1, sizeof *beams);
    if (beams) {
        beams->all = calloc(2 * count, sizeof(Beam));
        beams->memory = calloc(5 * count * settings.max_length, sizeof(int32_t));
        beams->continuations = calloc(beams_offers_needed(&settings), sizeof(Continuation));
        beams->finished = calloc(count, sizeof(Finished));
    }
    if (!beams || !beams->all || !beams->memory || !beams->continuations || !beams->finished) {
        (void)FAIL_MEMORY(error);
        beams_free(beams);
        return NULL;
    }
    beams->settings = settings;
    beams->settings.stopping = count == 1 ? STOP_AT_ONCE : settings.stopping;
    beams->running = beams->all;
    beams->spare = beams->all + count;
    for (size_t i = 0; i < 2 * count; i++) {
        beams->all[i].tokens = beams->memory + 2 * i * settings.max_length;
        beams->all[i].ancestors = beams->all[i].tokens + settings.max_length;
    }
    for (size_t i = 0; i < count; i++) {
        beams->finished[i].tokens = beams->memory + (4 * count + i) * settings.max_length;
    }
    return beams;
}

void beams_free(Beams *beams) {
    if (beams) {
        free(beams->all);
        free(beams->memory);
        free(beams->continuations);
        free(beams->finished);
        free(beams);
    }
}

void beams_start(Beams *beams, const int32_t *source, size_t length, size_t id, size_t number) {
    const SearchSettings *settings = &beams->settings;
    beams->earlier = source;
    beams->earlier_count = settings->continues_source ? length - 1 : 0;
    beams->max_length = settings->max_length;
    if (settings->positions > 0) {
        size_t room = settings->positions - smaller(beams->earlier_count, settings->positions);
        beams->max_length = smaller(settings->max_length, larger(room, 2));
    }
    /* The tokens count too, or the first example of every call would get the same noise. */
    beams->key =
        random_bits(random_bits(random_bits(settings->sampling.seed, RANDOM_SAMPLES), id), number);
    for (size_t i = 0; i < length; i++) {
        beams->key = random_bits(beams->key, (uint64_t)source[i]);
    }
    beams->length = beams->running_count = 1;
    beams->finished_count = 0;
    beams->running[0].tokens[0] =
        settings->continues_source ? source[length - 1] : settings->start_token;
    beams->running[0].ancestors[0] = 0;
    beams->running[0].score = 0;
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

/* Counted from the start of the prompt. */
static int32_t token_at(const Beams *beams, size_t beam, size_t place) {
    return place < beams->earlier_count
               ? beams->earlier[place]
               : beam_at(beams, beam)->tokens[place - beams->earlier_count];
}

void beams_add_seen(const Beams *beams, size_t beam, TokenSet set) {
    for (size_t i = 0; i < beams->earlier_count + beams->length; i++) {
        token_set_add(set, token_at(beams, beam, i));
    }
}

static int32_t id_at(const json_t *ids, size_t index) {
    return (int32_t)json_integer_value(json_array_get(ids, index));
}

/* Bans its last token if the text ends with the others. An end token alone is never banned. */
static void ban_word(const Beams *beams, size_t beam, const json_t *word, TokenSet set) {
    size_t before = json_array_size(word) - 1;
    size_t end = beams->earlier_count + beams->length;
    bool bans = before > 0 ? before <= end : !search_ends_at(&beams->settings, id_at(word, 0));
    for (size_t i = 0; bans && i < before; i++) {
        bans = id_at(word, i) == token_at(beams, beam, end - before + i);
    }
    if (bans) {
        token_set_add(set, id_at(word, before));
    }
}

void beams_add_banned(const Beams *beams, size_t beam, TokenSet set) {
    const SearchSettings *settings = &beams->settings;
    size_t run = settings->no_repeat_size;
    size_t end = beams->earlier_count + beams->length;
    for (size_t last = run - 1; run > 0 && last < end; last++) {
        size_t back = 1;
        while (back < run &&
               token_at(beams, beam, last - back) == token_at(beams, beam, end - back)) {
            back++;
        }
        if (back == run) {
            token_set_add(set, token_at(beams, beam, last));
        }
    }
    for (size_t i = 0; beams->length < settings->min_length && i < settings->end_token_count; i++) {
        token_set_add(set, settings->end_tokens[i]);
    }
    for (size_t i = 0; i < json_array_size(settings->bad_words); i++) {
        ban_word(beams, beam, json_array_get(settings->bad_words, i), set);
    }
}

uint32_t beams_key(const Beams *beams, size_t beam) {
    return (uint32_t)random_bits(random_bits(beams->key, beams->length), beam);
}

/* Takes those of the highest priority, and puts them in the order of their scores. */
static void rank_continuations(Beams *beams, Offers offers) {
    Continuation *ranked = beams->continuations;
    size_t room = beams_offers_needed(&beams->settings);
    size_t count = 0;
    for (size_t parent = 0; parent < beams->running_count; parent++) {
        float so_far = beams->running[parent].score;
        for (size_t i = parent * offers.count; i < (parent + 1) * offers.count; i++) {
            Continuation next = {parent, offers.tokens[i], so_far + offers.scores[i],
                                 so_far + offers.priorities[i]};
            if (offers.scores[i] < RULED_OUT ||
                (count == room && next.priority <= ranked[room - 1].priority)) {
                break;
            }
            count += count < room;
            size_t place = count - 1;
            for (; place > 0 && ranked[place - 1].priority < next.priority; place--) {
                ranked[place] = ranked[place - 1];
            }
            ranked[place] = next;
        }
    }
    for (size_t i = 1; i < count; i++) {
        Continuation next = ranked[i];
        size_t place = i;
        for (; place > 0 && ranked[place - 1].score < next.score; place--) {
            ranked[place] = ranked[place - 1];
        }
        ranked[place] = next;
    }
    beams->continuation_count = count;
}

static float penalised(const Beams *beams, float score, size_t generated) {
    return score / (float)pow((double)generated, beams->settings.length_penalty);
}

/* Returns the beam's text in its place among the finished ones, or NULL if it is not good enough.
 */
static Finished *keep_text(Beams *beams, const Beam *beam, float score) {
    Finished *finished = beams->finished;
    if (beams->finished_count == beams->settings.beams &&
        score <= finished[beams->finished_count - 1].score) {
        return NULL;
    }
    beams->finished_count += beams->finished_count < beams->settings.beams;
    size_t place = beams->finished_count - 1;
    Finished text = {finished[place].tokens, beams->length - 1, score};
    memcpy(text.tokens, beam->tokens + 1, text.length * sizeof(int32_t));
    for (; place > 0 && finished[place - 1].score < score; place--) {
        finished[place] = finished[place - 1];
    }
    finished[place] = text;
    return &finished[place];
}

static void finish(Beams *beams, Continuation ending) {
    Finished *text = keep_text(beams, &beams->running[ending.parent],
                               penalised(beams, ending.score, beams->length));
    if (text) {
        text->tokens[text->length++] = ending.token;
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
    const SearchSettings *settings = &beams->settings;
    if (beams->finished_count < settings->beams) {
        return true;
    }
    bool longest_wins = settings->stopping == STOP_WHEN_IMPOSSIBLE && settings->length_penalty > 0;
    size_t generated = (longest_wins ? beams->max_length : beams->length) - 1;
    return settings->stopping != STOP_AT_ONCE &&
           penalised(beams, beams->running[0].score, generated) >
               beams->finished[settings->beams - 1].score;
}

bool beams_advance(Beams *beams, Offers offers) {
    const SearchSettings *settings = &beams->settings;
    static const float CERTAIN[MOST_BEAMS];
    int32_t forced[MOST_BEAMS];
    if (settings->forces_end && beams->length + 1 >= beams->max_length) {
        for (size_t beam = 0; beam < beams->running_count; beam++) {
            forced[beam] = settings->forced_end;
        }
        offers = (Offers){forced, CERTAIN, CERTAIN, 1};
    }
    rank_continuations(beams, offers);
    size_t count = 0;
    for (size_t rank = 0; rank < beams->continuation_count; rank++) {
        Continuation next = beams->continuations[rank];
        bool ends = search_ends_at(settings, next.token) || beams->length + 1 >= beams->max_length;
        if (ends && rank < settings->beams) {
            finish(beams, next);
        } else if (!ends && count < settings->beams) {
            extend(beams, count++, next);
        }
    }
    if (count == 0) {
        if (beams->finished_count == 0) { /* every token is banned */
            keep_text(beams, &beams->running[0], 0);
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

const int32_t *beams_result(const Beams *beams, size_t rank, size_t *length) {
    const Finished *text = &beams->finished[smaller(rank, beams->finished_count - 1)];
    *length = text->length;
    return text->tokens;
}
