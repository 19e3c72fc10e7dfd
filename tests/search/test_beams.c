/* The search on made-up models, whose scores are a hash of the text so far. */
#include <math.h>
#include <string.h>

#include "base/random.h"
#include "base/sizes.h"
#include "search/beams.h"
#include "support/support.h"

enum { END = 1, MAX_WORDS = 24, MAX_BEAMS = 256, MAX_LENGTH = 16 };

typedef struct {
    int32_t tokens[MAX_LENGTH]; /* with the start token, 0 */
    size_t length;
} Text;

typedef struct {
    uint64_t seed;
    size_t words;
} Speaker;

static float score_of(Speaker speaker, const int32_t *tokens, size_t length, int32_t next) {
    uint64_t key = speaker.seed;
    for (size_t i = 0; i < length; i++) {
        key = random_bits(key, (uint64_t)tokens[i]);
    }
    return (float)log(random_uniform(key, (uint64_t)next) / 2 + 1e-3);
}

static void offer(Speaker speaker, Text text, uint32_t banned, size_t count, int32_t *tokens,
                  float *scores) {
    bool taken[MAX_WORDS] = {false};
    for (size_t rank = 0; rank < count; rank++) {
        scores[rank] = -INFINITY;
        for (int32_t word = 0; (size_t)word < speaker.words; word++) {
            float score = banned >> word & 1 ? 2 * (float)RULED_OUT
                                             : score_of(speaker, text.tokens, text.length, word);
            if (!taken[word] && score > scores[rank]) {
                scores[rank] = score;
                tokens[rank] = word;
            }
        }
        taken[tokens[rank]] = true;
    }
}

/* As on a device, each beam's text is known only through its ancestors. */
static Text search(Speaker speaker, SearchSettings settings, size_t count) {
    static int32_t given[MAX_BEAMS][MAX_LENGTH];
    static int32_t tokens[MAX_BEAMS * MAX_WORDS];
    static float scores[MAX_BEAMS * MAX_WORDS];
    Error error;
    settings.end_tokens[settings.end_token_count++] = END;
    Beams *beams = beams_new(settings, &error);
    assert_ok(beams, error);
    beams_start(beams, NULL, 0, 0, 0);
    count = smaller(count, speaker.words);
    do {
        size_t position = beams_position(beams);
        require(position + 1 < settings.max_length);
        for (size_t beam = 0; beam < settings.beams; beam++) {
            given[beam][position] = beams_last_token(beams, beam);
        }
        for (size_t beam = 0; beam < settings.beams; beam++) {
            Text text = {.length = position + 1};
            for (size_t i = 0; i <= position; i++) {
                text.tokens[i] = given[beams_ancestors(beams, beam)[i]][i];
            }
            uint32_t banned = 0;
            beams_add_banned(beams, beam, (TokenSet){&banned, 1});
            offer(speaker, text, banned, count, tokens + beam * count, scores + beam * count);
        }
    } while (beams_advance(beams, (Offers){tokens, scores, scores, count}));
    Text result = {0};
    const int32_t *found = beams_result(beams, 0, &result.length);
    memcpy(result.tokens + 1, found, result.length++ * sizeof *found);
    beams_free(beams);
    return result;
}

static bool texts_equal(Text a, Text b) {
    return a.length == b.length && memcmp(a.tokens, b.tokens, a.length * sizeof(int32_t)) == 0;
}

static Text best_of_all(Speaker speaker, SearchSettings settings) {
    Text best = {0};
    double best_score = -INFINITY;
    size_t count = (size_t)pow((double)speaker.words, (double)settings.max_length - 1);
    for (size_t number = 0; number < count; number++) {
        Text text = {.length = 1};
        double score = 0;
        for (size_t rest = number;
             text.length < settings.max_length && text.tokens[text.length - 1] != END;
             rest /= speaker.words) {
            text.tokens[text.length] = (int32_t)(rest % speaker.words);
            score += score_of(speaker, text.tokens, text.length, text.tokens[text.length]);
            text.length++;
        }
        score /= pow((double)text.length - 1, settings.length_penalty);
        if (score > best_score) {
            best = text;
            best_score = score;
        }
    }
    return best;
}

static void enough_beams_find_the_best_text(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 60; seed++) {
        Speaker speaker = {seed, 4};
        SearchSettings settings = {.beams = MAX_BEAMS,
                                   .max_length = 5,
                                   .length_penalty = (double)(seed % 4) * 0.6,
                                   .stopping = STOP_WHEN_IMPOSSIBLE};
        assert_true(
            texts_equal(search(speaker, settings, MAX_WORDS), best_of_all(speaker, settings)));
    }
}

static void limits_hold_and_the_offers_suffice(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 600; seed++) {
        Speaker speaker = {seed, seed % 2 ? MAX_WORDS : 6};
        SearchSettings settings = {.beams = 1 + random_bits(seed, 1) % 4,
                                   .max_length = 2 + random_bits(seed, 2) % 5,
                                   .min_length = random_bits(seed, 3) % 6,
                                   .no_repeat_size = random_bits(seed, 4) % 3,
                                   .length_penalty = 1.5,
                                   .stopping = (Stopping)(seed % 3)};
        Text text = search(speaker, settings, beams_offers_needed(&settings));
        assert_true(texts_equal(text, search(speaker, settings, MAX_WORDS)));
        bool ended = text.tokens[text.length - 1] == END;
        assert_true(ended ? text.length > settings.min_length : text.length == settings.max_length);
        size_t run = settings.no_repeat_size;
        for (size_t a = 0; run > 0 && a + run <= text.length; a++) {
            for (size_t b = 0; b < a; b++) {
                assert_memory_not_equal(text.tokens + a, text.tokens + b, run * sizeof(int32_t));
            }
        }
    }
}

static void a_search_ends_when_every_token_is_banned(void **state) {
    (void)state;
    SearchSettings settings = {.beams = 2, .max_length = 9, .min_length = 9, .no_repeat_size = 1};
    assert_int_equal(search((Speaker){1, 4}, settings, MAX_WORDS).length, 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(enough_beams_find_the_best_text),
        cmocka_unit_test(limits_hold_and_the_offers_suffice),
        cmocka_unit_test(a_search_ends_when_every_token_is_banned),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
