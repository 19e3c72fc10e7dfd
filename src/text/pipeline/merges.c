#include "text/pipeline/merges.h"

#include <string.h>

#include "text/common/tokenizer_json.h"
#include "text/pipeline/vocabulary.h"
#include "text/pipeline/workspace.h"

typedef struct Merge {
    int32_t left, right, result;
    uint32_t rank; /* from 1; 0 in a free slot */
} Merge;

/* The pair's slot, or the free one where it belongs. */
static Merge *find_slot(const Merges *merges, int32_t left, int32_t right) {
    uint64_t hash = ((uint64_t)left * TOKEN_ID_LIMIT + (uint64_t)right) * 0x9e3779b97f4a7c15U;
    for (size_t index = hash >> 32;; index++) {
        Merge *slot = &merges->slots[index & merges->mask];
        if (slot->rank == 0 || (slot->left == left && slot->right == right)) {
            return slot;
        }
    }
}

static bool split_merge(const json_t *value, Text *left, Text *right) {
    if (json_is_array(value)) {
        *left = tokenizer_json_text(json_array_get(value, 0));
        *right = tokenizer_json_text(json_array_get(value, 1));
        return json_array_size(value) == 2;
    }
    Text line = tokenizer_json_text(value);
    const char *space = memchr(line.data, ' ', line.size);
    *left = text_slice(line, 0, space ? (size_t)(space - line.data) : 0);
    *right = text_slice(line, space ? left->size + 1 : 0, line.size);
    return !memchr(right->data, ' ', right->size);
}

static bool find_id(json_t *ids, Text token, int32_t *id, Error *error) {
    json_t *value = json_object_getn(ids, token.data, token.size);
    *id = (int32_t)json_integer_value(value);
    return value ||
           FAIL_INPUT(error, "a merge needs '%.*s', which the vocabulary lacks" ADVICE_DAMAGED,
                      (int)token.size, token.data);
}

static bool read_merge(const json_t *value, json_t *ids, Merge *merge, Error *error) {
    Text left, right;
    if (!split_merge(value, &left, &right) || left.size == 0 || right.size == 0) {
        return FAIL_DAMAGED(error, "a merge must be two tokens");
    }
    char joined[TOKEN_BYTES_LIMIT];
    if (left.size + right.size > sizeof joined) {
        return FAIL_INPUT(error, "a merge is over the limit of %d bytes", TOKEN_BYTES_LIMIT);
    }
    memcpy(mempcpy(joined, left.data, left.size), right.data, right.size);
    return find_id(ids, left, &merge->left, error) && find_id(ids, right, &merge->right, error) &&
           find_id(ids, (Text){joined, left.size + right.size}, &merge->result, error);
}

bool merges_check(const json_t *merge, json_t *ids, Error *error) {
    return read_merge(merge, ids, &(Merge){0}, error);
}

/* A repeated pair keeps its last rank. */
bool merges_load(Merges *merges, json_t *list, json_t *ids, Arena *arena, Error *error) {
    if (!json_is_array(list)) {
        return FAIL_DAMAGED(error, "'merges' must be a list");
    }
    size_t count = vocabulary_slot_count(json_array_size(list));
    *merges = (Merges){arena_alloc(arena, count, sizeof(Merge)), count - 1};
    if (!merges->slots) {
        return FAIL_MEMORY(error);
    }
    for (size_t i = 0; i < json_array_size(list); i++) {
        Merge merge = {.rank = (uint32_t)i + 1};
        if (!read_merge(json_array_get(list, i), ids, &merge, error)) {
            return false;
        }
        *find_slot(merges, merge.left, merge.right) = merge;
    }
    return true;
}

/* A merge that was possible at a position when it was queued. */
typedef struct {
    size_t at;
    uint32_t rank;
    int32_t result;
} Candidate;

typedef struct {
    size_t previous, next; /* positions; the word's count where there is none */
} Link;

/* A word as a linked list, with a heap of its merges, so that a long word is not quadratic. */
typedef struct {
    const Merges *merges;
    int32_t *ids; /* -1 where a token was merged into the one before it */
    size_t count;
    Link *links;
    Candidate *heap; /* each merge takes one and queues two, so twice the count is enough */
    size_t queued;
} Word;

static bool comes_first(Candidate a, Candidate b) {
    return a.rank != b.rank ? a.rank < b.rank : a.at < b.at;
}

static const Merge *merge_at(const Word *word, size_t at) {
    if (at == word->count || word->ids[at] < 0 || word->links[at].next == word->count) {
        return NULL;
    }
    const Merge *merge = find_slot(word->merges, word->ids[at], word->ids[word->links[at].next]);
    return merge->rank ? merge : NULL;
}

static void queue(Word *word, size_t at) {
    const Merge *merge = merge_at(word, at);
    if (!merge) {
        return;
    }
    Candidate candidate = {at, merge->rank, merge->result};
    size_t hole = word->queued++;
    for (; hole > 0 && comes_first(candidate, word->heap[(hole - 1) / 2]); hole = (hole - 1) / 2) {
        word->heap[hole] = word->heap[(hole - 1) / 2];
    }
    word->heap[hole] = candidate;
}

static Candidate take_first(Word *word) {
    Candidate *heap = word->heap;
    Candidate first = heap[0], last = heap[--word->queued];
    size_t hole = 0;
    for (size_t child = 1; child < word->queued; hole = child, child = 2 * child + 1) {
        child += child + 1 < word->queued && comes_first(heap[child + 1], heap[child]);
        if (!comes_first(heap[child], last)) {
            break;
        }
        heap[hole] = heap[child];
    }
    heap[hole] = last;
    return first;
}

static void merge_all(Word *word) {
    for (size_t at = 0; at < word->count; at++) {
        word->links[at] = (Link){at ? at - 1 : word->count, at + 1};
        queue(word, at);
    }
    while (word->queued > 0) {
        Candidate candidate = take_first(word);
        const Merge *merge = merge_at(word, candidate.at);
        if (!merge || merge->result != candidate.result) {
            continue;
        }
        Link *link = &word->links[candidate.at];
        word->ids[candidate.at] = merge->result;
        word->ids[link->next] = -1;
        link->next = word->links[link->next].next;
        if (link->next < word->count) {
            word->links[link->next].previous = candidate.at;
        }
        queue(word, link->previous);
        queue(word, candidate.at);
    }
}

size_t merges_apply(const Merges *merges, WordTokens tokens, size_t count) {
    if (tokens.ids->failed || (tokens.spans && tokens.spans->failed)) {
        return 0;
    }
    if (count < 2) {
        return count;
    }
    Workspace workspace;
    Link *links =
        workspace_open(&workspace, count, sizeof(Link) + 2 * sizeof(Candidate), tokens.ids);
    if (!links) {
        return 0;
    }
    Word word = {
        .merges = merges,
        .ids = BYTES_ITEMS(tokens.ids, int32_t) + BYTES_COUNT(tokens.ids, int32_t) - count,
        .count = count,
        .links = links,
        .heap = (void *)(links + count),
    };
    merge_all(&word);
    TextSpan *spans = tokens.spans ? BYTES_ITEMS(tokens.spans, TextSpan) +
                                         BYTES_COUNT(tokens.spans, TextSpan) - count
                                   : NULL;
    size_t kept = 0;
    for (size_t at = 0; at < count; at = links[at].next, kept++) {
        word.ids[kept] = word.ids[at];
        if (spans) {
            spans[kept] = (TextSpan){spans[at].start, spans[links[at].next - 1].end};
        }
    }
    word_tokens_keep(tokens, count, kept);
    workspace_close(&workspace);
    return kept;
}
