#include "metric/entities.h"

#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/strings.h"

typedef struct {
    const char *type;
    size_t gold;
    size_t predicted;
    size_t correct;
} Counts;

typedef struct {
    char prefix;
    const char *type;
} Tag;

/* A walk along the gold or the predicted tags. As in seqeval, all sentences form one sequence with
 * an O after each; that shows only with tags that have no prefix. */
typedef struct {
    Tag previous;
    size_t start; /* of the entity opened last */
} Walk;

typedef struct {
    const char *type; /* NULL when there is no entity */
    size_t start;
} Entity;

struct EntityScorer {
    Arena names;
    Bytes types; /* Counts, sorted by type */
    Walk gold;
    Walk predicted;
    size_t position;
    size_t tags;
    size_t equal_tags;
};

EntityScorer *entities_new(Error *error) {
    EntityScorer *scorer = calloc(1, sizeof *scorer);
    if (!scorer) {
        FAIL_MEMORY(error);
        return NULL;
    }
    scorer->gold = scorer->predicted = (Walk){.previous = {'O', ""}};
    return scorer;
}

void entities_free(EntityScorer *scorer) {
    if (scorer) {
        arena_free(&scorer->names);
        bytes_free(&scorer->types);
        free(scorer);
    }
}

/* seqeval takes the first character as the prefix, whatever it is, so "LOC" has the type "OC". */
static Tag parse_tag(const char *text) {
    const char *rest = text + 1;
    while ((*rest & 0xc0) == 0x80) {
        rest++;
    }
    const char *hyphen = strchr(rest, '-');
    const char *type = hyphen ? hyphen + 1 : rest;
    return (Tag){text[0], *type ? type : "_"};
}

static bool has_prefix(Tag tag, const char *prefixes) {
    return strchr(prefixes, tag.prefix) != NULL;
}

/* Moves on to the tag at `position` and returns the entity that ended just before it. */
static Entity walk_step(Walk *walk, const char *text, size_t position) {
    Tag before = walk->previous;
    Tag tag = parse_tag(text);
    bool type_changes = !string_equal(before.type, tag.type);
    bool ends = has_prefix(before, "ES") || (has_prefix(before, "BI") && has_prefix(tag, "BSO")) ||
                (type_changes && !has_prefix(before, "O."));
    bool starts = has_prefix(tag, "BS") || (has_prefix(before, "ESO") && has_prefix(tag, "EI")) ||
                  (type_changes && !has_prefix(tag, "O."));
    Entity ended = {ends ? before.type : NULL, walk->start};
    *walk = (Walk){tag, starts ? position : walk->start};
    return ended;
}

/* Adds the type if it is new. Returns NULL when memory runs out. */
static Counts *counts_of(EntityScorer *scorer, const char *type) {
    size_t count = entities_type_count(scorer);
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        Counts *counts = &BYTES_ITEMS(&scorer->types, Counts)[middle];
        int order = strcmp(type, counts->type);
        if (order == 0) {
            return counts;
        }
        if (order < 0) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    Counts added = {.type = arena_copy(&scorer->names, type, strlen(type))};
    if (added.type) {
        bytes_append(&scorer->types, &added, sizeof added);
    }
    if (!added.type || scorer->types.failed) {
        return NULL;
    }
    Counts *place = &BYTES_ITEMS(&scorer->types, Counts)[low];
    memmove(place + 1, place, (count - low) * sizeof *place);
    *place = added;
    return place;
}

static bool add_position(EntityScorer *scorer, const char *gold_tag, const char *predicted_tag) {
    Entity gold = walk_step(&scorer->gold, gold_tag, scorer->position);
    Entity predicted = walk_step(&scorer->predicted, predicted_tag, scorer->position);
    scorer->position++;
    if (gold.type) {
        Counts *counts = counts_of(scorer, gold.type);
        if (!counts) {
            return false;
        }
        counts->gold++;
        counts->correct += string_equal(gold.type, predicted.type) && gold.start == predicted.start;
    }
    if (predicted.type) {
        Counts *counts = counts_of(scorer, predicted.type);
        if (!counts) {
            return false;
        }
        counts->predicted++;
    }
    return true;
}

bool entities_add(EntityScorer *scorer, const char *const *gold, const char *const *predicted,
                  size_t count, Error *error) {
    for (size_t i = 0; i < count; i++) {
        if (!*gold[i] || !*predicted[i]) {
            return FAIL_INPUT(error, "an empty tag cannot be scored; use O outside entities");
        }
    }
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        ok = add_position(scorer, gold[i], predicted[i]);
        entities_add_tag(scorer, gold[i], predicted[i]);
    }
    /* Even after a failure: the closing O makes the walks let go of the caller's strings. */
    return (add_position(scorer, "O", "O") && ok) || FAIL_MEMORY(error);
}

void entities_add_tag(EntityScorer *scorer, const char *gold, const char *predicted) {
    scorer->tags++;
    scorer->equal_tags += string_equal(gold, predicted);
}

int labelled_span_order(const LabelledSpan *a, const LabelledSpan *b) {
    return a->start != b->start ? (a->start < b->start ? -1 : 1)
           : a->end != b->end   ? (a->end < b->end ? -1 : 1)
                                : strcmp(a->label, b->label);
}

bool entities_add_spans(EntityScorer *scorer, const Bytes *gold, const Bytes *predicted,
                        Error *error) {
    const LabelledSpan *found = BYTES_ITEMS(predicted, LabelledSpan);
    size_t found_count = BYTES_COUNT(predicted, LabelledSpan);
    for (size_t i = 0; i < found_count; i++) {
        Counts *counts = counts_of(scorer, found[i].label);
        if (!counts) {
            return FAIL_MEMORY(error);
        }
        counts->predicted++;
    }
    for (size_t i = 0, next = 0; i < BYTES_COUNT(gold, LabelledSpan); i++) {
        const LabelledSpan *span = &BYTES_ITEMS(gold, LabelledSpan)[i];
        Counts *counts = counts_of(scorer, span->label);
        if (!counts) {
            return FAIL_MEMORY(error);
        }
        while (next < found_count && found[next].start < span->start) {
            next++;
        }
        bool is_found = next < found_count && labelled_span_order(span, &found[next]) == 0;
        counts->gold++;
        counts->correct += is_found;
        next += is_found;
    }
    return !(gold->failed || predicted->failed) || FAIL_MEMORY(error);
}

static double share(size_t part, size_t whole) {
    return whole ? (double)part / (double)whole : 0;
}

static EntityScore score(Counts counts) {
    return (EntityScore){
        .type = counts.type,
        .precision = share(counts.correct, counts.predicted),
        .recall = share(counts.correct, counts.gold),
        .f1 = share(2 * counts.correct, counts.gold + counts.predicted),
        .support = counts.gold,
    };
}

EntityScore entities_overall(const EntityScorer *scorer) {
    Counts total = {0};
    for (size_t i = 0; i < entities_type_count(scorer); i++) {
        Counts counts = BYTES_ITEMS(&scorer->types, Counts)[i];
        total.gold += counts.gold;
        total.predicted += counts.predicted;
        total.correct += counts.correct;
    }
    return score(total);
}

double entities_accuracy(const EntityScorer *scorer) {
    return share(scorer->equal_tags, scorer->tags);
}

size_t entities_type_count(const EntityScorer *scorer) {
    return BYTES_COUNT(&scorer->types, Counts);
}

EntityScore entities_of_type(const EntityScorer *scorer, size_t index) {
    return score(BYTES_ITEMS(&scorer->types, Counts)[index]);
}
