#include "train/generate.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/sizes.h"
#include "plan/plan.h"
#include "search/beams.h"

typedef struct {
    size_t example;
    size_t search; /* which of the example's */
    size_t length;
} Source;

typedef struct {
    Beams *beams;
    Source source; /* of length 0 in a free slot */
} CacheSlot;

/* What the generators of both layouts add to. */
typedef struct {
    Examples finished; /* as they come, with their places among all texts as ids */
    size_t encodings;
    Progress progress;
    double start;
} Texts;

typedef struct {
    Engine *engine;
    const SearchSettings *search;
    LayoutKind kind;
    GenerationLayout layout;
    size_t slots_each;
    CacheSlot *slots; /* device by device */
    size_t busy;
    int32_t *integers;
    int32_t *offered_tokens; /* slot by slot, like the next two */
    float *offered_scores;
    float *offered_priorities; /* NULL if the scores serve */
    Examples run;
    Bytes waiting; /* Source, the shortest first */
    Texts *texts;
} Generator;

static size_t slot_count(const Generator *generator) {
    return generator->layout.devices * generator->slots_each;
}

/* Takes the longest waiting source that fits, as long sources tend to have long outputs. */
static bool take_waiting(Generator *generator, size_t room, Source *taken) {
    Source *waiting = BYTES_ITEMS(&generator->waiting, Source);
    size_t count = BYTES_COUNT(&generator->waiting, Source);
    size_t end = count;
    while (end > 0 && waiting[end - 1].length > room) {
        end--;
    }
    if (end == 0) {
        return false;
    }
    *taken = waiting[end - 1];
    memmove(waiting + end - 1, waiting + end, (count - end) * sizeof *waiting);
    bytes_truncate(&generator->waiting, (count - 1) * sizeof *waiting);
    return true;
}

static void fill_row(Generator *generator, size_t device, size_t row) {
    GenerationLayout layout = generator->layout;
    int32_t *start =
        generator->integers + device * encode_offset(layout, ENCODE_END) + row * layout.length;
    size_t used = 0;
    for (size_t number = 0; number < generator->slots_each; number++) {
        CacheSlot *slot = &generator->slots[device * generator->slots_each + number];
        if (slot->source.length > 0) {
            continue;
        }
        if (!take_waiting(generator, layout.length - used, &slot->source)) {
            return;
        }
        Example example = examples_at(&generator->run, slot->source.example);
        for (size_t i = 0; i < slot->source.length; i++, used++) {
            start[encode_offset(layout, ENCODE_TOKENS) + used] = example.tokens[i];
            start[encode_offset(layout, ENCODE_SEGMENTS) + used] = (int32_t)number + 1;
            start[encode_offset(layout, ENCODE_POSITIONS) + used] = (int32_t)i;
        }
        beams_start(slot->beams, example.tokens, slot->source.length, example.id,
                    slot->source.search);
        generator->busy++;
    }
}

/* Encoding takes as long for one source as for full rows, so wait until enough cache slots are
 * free. */
static bool encoding_pays(const Generator *generator) {
    GenerationLayout layout = generator->layout;
    size_t count = BYTES_COUNT(&generator->waiting, Source);
    size_t free_slots = slot_count(generator) - generator->busy;
    if (count == 0 || free_slots == 0) {
        return false;
    }
    size_t longest = BYTES_ITEMS(&generator->waiting, Source)[count - 1].length;
    return free_slots >= count || free_slots >= generator->busy ||
           free_slots * longest >= layout.devices * layout.rows * layout.length;
}

static bool encode(Generator *generator, Error *error) {
    GenerationLayout layout = generator->layout;
    memset(generator->integers, 0,
           layout.devices * encode_offset(layout, ENCODE_END) * sizeof(int32_t));
    for (size_t row = 0; row < layout.rows; row++) {
        for (size_t device = 0; device < layout.devices; device++) {
            fill_row(generator, device, row);
        }
    }
    generator->texts->encodings++;
    Pending pending;
    bool ok = engine_start(generator->engine, program_in_layout(PROGRAM_ENCODE, generator->kind),
                           (Feed){.integers = generator->integers}, &pending, error) &&
              pending_wait(&pending, error);
    pending_free(&pending);
    return ok;
}

/* One of a device's TokenSets. */
static TokenSet set_at(int32_t *sets, size_t size, size_t row) {
    return (TokenSet){(uint32_t *)sets + row * size, size};
}

static void write_slot(const Generator *generator, size_t index) {
    GenerationLayout layout = generator->layout;
    const CacheSlot *slot = &generator->slots[index];
    size_t number = index % generator->slots_each;
    int32_t *start =
        generator->integers + index / generator->slots_each * decode_offset(layout, DECODE_END);
    size_t position = beams_position(slot->beams);
    start[decode_offset(layout, DECODE_POSITIONS) + number] = (int32_t)position;
    /* A start token that ends the source is given here again, as the first of the text. */
    start[decode_offset(layout, DECODE_SOURCE_LENGTHS) + number] =
        (int32_t)slot->source.length - generator->search->continues_source;
    for (size_t beam = 0; beam < (size_t)layout.cache.beams; beam++) {
        size_t row = number * (size_t)layout.cache.beams + beam;
        start[decode_offset(layout, DECODE_TOKENS) + row] = beams_last_token(slot->beams, beam);
        memcpy(start + decode_offset(layout, DECODE_ANCESTORS) + row * (size_t)layout.cache.length,
               beams_ancestors(slot->beams, beam), (position + 1) * sizeof(int32_t));
        start[decode_offset(layout, DECODE_KEYS) + row] = (int32_t)beams_key(slot->beams, beam);
        TokenSet seen =
            set_at(start + decode_offset(layout, DECODE_SEEN), layout.processors.seen_size, row);
        TokenSet banned = set_at(start + decode_offset(layout, DECODE_BANNED),
                                 layout.processors.banned_size, row);
        if (seen.size > 0) {
            beams_add_seen(slot->beams, beam, seen);
        }
        if (banned.size > 0) {
            beams_add_banned(slot->beams, beam, banned);
        }
    }
}

static bool finish_slot(Generator *generator, CacheSlot *slot, Error *error) {
    const SearchSettings *search = generator->search;
    Texts *texts = generator->texts;
    size_t first = examples_at(&generator->run, slot->source.example).id * search->returned +
                   slot->source.search;
    bool ok = true;
    size_t count = search->beams > 1 ? search->returned : 1;
    texts->progress.done = (examples_count(&texts->finished) + count) / search->returned;
    for (size_t rank = 0; ok && rank < count; rank++) {
        Example text = {.id = first + rank};
        text.tokens = beams_result(slot->beams, rank, &text.length);
        ok = examples_add(&texts->finished, text, error);
    }
    slot->source.length = 0;
    generator->busy--;
    texts->progress.seconds = clock_seconds() - texts->start;
    event_progress(generator->engine->listener, texts->progress);
    return ok;
}

static bool advance_slot(Generator *generator, size_t index, Error *error) {
    CacheSlot *slot = &generator->slots[index];
    size_t count = generator->layout.processors.offers;
    size_t first = index * (size_t)generator->layout.cache.beams * count;
    const float *priorities =
        generator->offered_priorities ? generator->offered_priorities : generator->offered_scores;
    Offers offers = {generator->offered_tokens + first, generator->offered_scores + first,
                     priorities + first, count};
    if (!isfinite(offers.scores[0])) {
        return FAIL_RUN(error, "the model's outputs are not finite, so it cannot generate; if it "
                               "was just trained, lower --learning_rate");
    }
    return beams_advance(slot->beams, offers) || finish_slot(generator, slot, error);
}

static bool read_offers(const Generator *generator, const Pending *pending, Error *error) {
    GenerationLayout layout = generator->layout;
    Dims dims = DIMS((int64_t)slot_count(generator) * layout.cache.beams,
                     (int64_t)layout.processors.offers);
    return array_read(pending->answers[ANSWER_TOKENS], 0, (Shape){DTYPE_I32, dims},
                      generator->offered_tokens, error) &&
           array_read(pending->answers[ANSWER_SCORES], 0, (Shape){DTYPE_F32, dims},
                      generator->offered_scores, error) &&
           (!generator->offered_priorities ||
            array_read(pending->answers[ANSWER_PRIORITIES], 0, (Shape){DTYPE_F32, dims},
                       generator->offered_priorities, error));
}

static bool decode(Generator *generator, Error *error) {
    GenerationLayout layout = generator->layout;
    memset(generator->integers, 0,
           layout.devices * decode_offset(layout, DECODE_END) * sizeof(int32_t));
    for (size_t device = 0; device < layout.devices; device++) {
        processors_write_factors(generator->search, generator->integers +
                                                        device * decode_offset(layout, DECODE_END) +
                                                        decode_offset(layout, DECODE_FACTORS));
    }
    for (size_t i = 0; i < slot_count(generator); i++) {
        if (generator->slots[i].source.length > 0) {
            write_slot(generator, i);
        }
    }
    Pending pending;
    bool ok = engine_start(generator->engine, program_in_layout(PROGRAM_DECODE, generator->kind),
                           (Feed){.integers = generator->integers}, &pending, error) &&
              pending_wait(&pending, error) && read_offers(generator, &pending, error);
    for (size_t i = 0; ok && i < slot_count(generator); i++) {
        ok = generator->slots[i].source.length == 0 || advance_slot(generator, i, error);
    }
    pending_free(&pending);
    return ok;
}

static int shorter_first(const void *left, const void *right) {
    const Source *a = left;
    const Source *b = right;
    if (a->length != b->length) {
        return a->length < b->length ? -1 : 1;
    }
    if (a->example != b->example) {
        return a->example > b->example ? -1 : 1;
    }
    return a->search > b->search ? -1 : a->search < b->search;
}

static bool restore_order(const Examples *finished, size_t returned, Generated *generated,
                          Error *error) {
    size_t count = examples_count(finished);
    size_t *places = calloc(count + 1, sizeof *places);
    bool ok = places || FAIL_MEMORY(error);
    for (size_t i = 0; ok && i < count; i++) {
        places[examples_at(finished, i).id] = i;
    }
    for (size_t i = 0; ok && i < count; i++) {
        ok = examples_add(i % returned == 0 ? &generated->first : &generated->further,
                          examples_at(finished, places[i]), error);
    }
    free(places);
    return ok;
}

/* For those examples of the run that belong in this generator's layout. */
static bool generate_run(Generator *generator, const Dataset *dataset, Error *error) {
    size_t usual_length = generator->engine->spec.generation.length;
    for (size_t i = 0; i < examples_count(&generator->run); i++) {
        size_t length = dataset_source_length(dataset, examples_at(&generator->run, i));
        bool belongs = (length > usual_length) == (generator->kind == LAYOUT_LONG);
        for (size_t j = 0; belongs && j < searches_per_example(generator->search); j++) {
            Source source = {i, j, length};
            BYTES_PUSH(&generator->waiting, Source, source);
        }
    }
    if (generator->waiting.failed) {
        return FAIL_MEMORY(error);
    }
    size_t count = BYTES_COUNT(&generator->waiting, Source);
    if (count > 0) {
        qsort(generator->waiting.data, count, sizeof(Source), shorter_first);
    }
    bool ok = true;
    while (ok && (generator->waiting.size > 0 || generator->busy > 0)) {
        ok = (encoding_pays(generator) ? encode : decode)(generator, error);
    }
    return ok;
}

static bool generator_start(Generator *generator, Error *error) {
    GenerationLayout layout = generator->layout;
    size_t offers = slot_count(generator) * (size_t)layout.cache.beams * layout.processors.offers;
    size_t integers = larger(encode_offset(layout, ENCODE_END), decode_offset(layout, DECODE_END));
    generator->slots = calloc(slot_count(generator), sizeof(CacheSlot));
    generator->integers = calloc(layout.devices * integers, sizeof(int32_t));
    generator->offered_tokens = calloc(offers, sizeof(int32_t));
    generator->offered_scores = calloc(offers, sizeof(float));
    bool has_priorities = layout.processors.samples && layout.processors.has_beams;
    generator->offered_priorities = has_priorities ? calloc(offers, sizeof(float)) : NULL;
    bool ok = (generator->slots && generator->integers && generator->offered_tokens &&
               generator->offered_scores && (generator->offered_priorities || !has_priorities)) ||
              FAIL_MEMORY(error);
    for (size_t i = 0; ok && i < slot_count(generator); i++) {
        generator->slots[i].beams = beams_new(*generator->search, error);
        ok = generator->slots[i].beams != NULL;
    }
    return ok;
}

static void generator_free(Generator *generator) {
    for (size_t i = 0; generator->slots && i < slot_count(generator); i++) {
        beams_free(generator->slots[i].beams);
    }
    free(generator->slots);
    free(generator->integers);
    free(generator->offered_tokens);
    free(generator->offered_scores);
    free(generator->offered_priorities);
    examples_free(&generator->run);
    bytes_free(&generator->waiting);
    engine_release(generator->engine, STATE_SOURCES);
    engine_release(generator->engine, STATE_PAST);
}

static bool generate_in_layout(Engine *engine, LayoutKind kind, SearchSettings search,
                               const Dataset *dataset, Texts *texts, Error *error) {
    GenerationLayout layout = spec_in_layouts(&engine->spec, kind).generation;
    Generator generator = {.engine = engine,
                           .search = &search,
                           .kind = kind,
                           .layout = layout,
                           .slots_each = (size_t)layout.cache.slots,
                           .texts = texts};
    Sampler *sampler = plan_evaluation_sampler(dataset, error);
    bool ok = sampler && generator_start(&generator, error);
    for (size_t i = 0; ok && i < sampler_updates_per_epoch(sampler); i++) {
        ok = dataset_draw(dataset, sampler_update(sampler, i), 0, &generator.run, error) &&
             generate_run(&generator, dataset, error);
    }
    sampler_free(sampler);
    generator_free(&generator);
    return ok;
}

/* One layout after the other, so that the devices hold the keys and values of only one. */
bool generate_all(Engine *engine, SearchSettings search, const Dataset *dataset,
                  Generated *generated, size_t *steps, Error *error) {
    Texts texts = {.progress = {.activity = "Generating",
                                .unit = PROGRESS_EXAMPLES,
                                .total = dataset->count,
                                .loss = NAN},
                   .start = clock_seconds()};
    event_progress(engine->listener, texts.progress);
    bool ok = generate_in_layout(engine, LAYOUT_USUAL, search, dataset, &texts, error) &&
              (examples_count(&texts.finished) == dataset->count * search.returned ||
               generate_in_layout(engine, LAYOUT_LONG, search, dataset, &texts, error)) &&
              restore_order(&texts.finished, search.returned, generated, error);
    *steps += texts.encodings;
    examples_free(&texts.finished);
    return ok;
}
