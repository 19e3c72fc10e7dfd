/* A task is one head of one row. The keys that a query sees are neighbours, so a block of queries
 * is multiplied with a range of keys only. Its scores never leave the cache, and are computed again
 * for the gradients. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "kernel/kernel.h"
#include "kernel/multiply.h"
#include "kernel/x86.h"

#if HAS_X86_KERNELS

/* Short segments share a block. */
enum { MOST_JOINED = 32 };
enum {
    MIXED = ATTENTION_OPERAND_COUNT,
    QUERY_GRADIENT,
    KEY_GRADIENT,
    VALUE_GRADIENT,
    BIAS_GRADIENT
};

_Static_assert(MULTIPLY_SCRATCH_BYTES + 8 * MOST_QUERIES * (MOST_ATTENDED_KEYS + LANES) <=
                   KERNEL_SCRATCH_BYTES,
               "two arrays of scores must fit");

typedef struct {
    size_t first, end;
} Range;

typedef struct {
    const KernelArray *arrays;
    const Tiling *tiling;
    void *scratch;
    size_t row, head, heads, head_size, query_count, key_count;
    bool causal, has_bias;
    size_t window;
    uint32_t threshold, site;
    float boost; /* makes up for what is dropped */

    /* The block at hand. Its arrays are [queries, stride], from its first key on. */
    Range queries, keys;
    Range seen[MOST_QUERIES];
    size_t stride;
    float *weights, *slopes;
} Head;

static size_t count_tasks(const KernelCall *call) {
    const int64_t *dims = call->arrays[ATTENTION_QUERY].shape.dims.at;
    return (size_t)(dims[0] * dims[2]);
}

static Head head_of(const KernelCall *call, size_t task, void *scratch) {
    Shape query = call->arrays[ATTENTION_QUERY].shape;
    Head head = {.arrays = call->arrays,
                 .tiling = tiling_for(call->instructions, query.dtype),
                 .scratch = scratch,
                 .heads = (size_t)query.dims.at[2],
                 .head_size = (size_t)query.dims.at[3],
                 .query_count = (size_t)query.dims.at[1],
                 .key_count = (size_t)call->arrays[ATTENTION_KEY].shape.dims.at[1]};
    head.row = task / head.heads;
    head.head = task % head.heads;
    char *next = NULL;
    head.causal = strtoul(call->settings, &next, 10);
    head.window = strtoul(next, &next, 10);
    head.has_bias = strtoul(next, &next, 10);
    head.threshold = (uint32_t)strtoul(next, &next, 10);
    head.site = (uint32_t)strtoul(next, &next, 10);
    head.boost = (float)(1 / (1 - head.threshold * 0x1p-32));
    return head;
}

static const uint32_t *row_of(const Head *head, int array) {
    return (const uint32_t *)head->arrays[array].data +
           head->row * (size_t)head->arrays[array].shape.dims.at[1];
}

static size_t heads_of(const Head *head, int array) {
    return (size_t)head->arrays[array].shape.dims.at[2];
}

/* In an array with fewer heads, neighbouring heads share one. */
static void *token_at(const Head *head, int array, size_t token) {
    Shape shape = head->arrays[array].shape;
    size_t heads = heads_of(head, array);
    size_t place =
        (head->row * (size_t)shape.dims.at[1] + token) * heads + head->head * heads / head->heads;
    return (char *)head->arrays[array].data + place * head->head_size * dtype_size(shape.dtype);
}

static Range keys_of_segment(const Head *head, uint32_t segment) {
    const uint32_t *segments = row_of(head, ATTENTION_KEY_SEGMENTS);
    Range keys = {segment == 0 ? head->key_count : 0, 0};
    while (keys.first < head->key_count && segments[keys.first] != segment) {
        keys.first++;
    }
    for (keys.end = keys.first; keys.end < head->key_count && segments[keys.end] == segment;) {
        keys.end++;
    }
    return keys;
}

/* Adds queries of one segment to the block. */
static void add_queries(Head *head, size_t end, Range keys) {
    for (size_t query = head->queries.end; query < end; query++) {
        Range seen = {keys.first, head->causal ? smaller(keys.end, query + 1) : keys.end};
        if (head->window > 0) {
            seen = (Range){larger(seen.first, query - smaller(query, head->window)),
                           smaller(seen.end, query + head->window + 1)};
        }
        head->seen[query - head->queries.first] = seen;
        head->keys =
            (Range){smaller(head->keys.first, seen.first), larger(head->keys.end, seen.end)};
    }
    head->queries.end = end;
}

/* Moves on to the next queries that see any key, if there are such. */
static bool next_block(Head *head) {
    const uint32_t *segments = row_of(head, ATTENTION_QUERY_SEGMENTS);
    Range *queries = &head->queries;
    queries->first = queries->end;
    head->keys = (Range){head->key_count, 0};
    while (queries->end < head->query_count) {
        size_t end = queries->end + 1;
        while (end < smaller(head->query_count, queries->end + MOST_QUERIES) &&
               segments[end] == segments[queries->end]) {
            end++;
        }
        Range keys = keys_of_segment(head, segments[queries->end]);
        bool is_blind = keys.first == keys.end;
        if (queries->end > queries->first && (is_blind || end - queries->first > MOST_JOINED)) {
            break;
        }
        if (is_blind) {
            *queries = (Range){end, end};
        } else {
            add_queries(head, end, keys);
        }
    }
    head->stride =
        round_up(head->keys.end - smaller(head->keys.first, head->keys.end), LANES) + LANES;
    head->weights = (float *)head->scratch + MULTIPLY_SCRATCH_BYTES / sizeof(float);
    head->slopes = head->weights + (queries->end - queries->first) * head->stride;
    return queries->end > queries->first;
}

static Block tokens(const Head *head, int array, Range range) {
    return (Block){.data = token_at(head, array, range.first),
                   .stored = head->arrays[array].shape.dtype,
                   .compute = head->arrays[ATTENTION_QUERY].shape.dtype,
                   .lines = range.end - range.first,
                   .line_stride = heads_of(head, array) * head->head_size,
                   .depth = head->head_size,
                   .depth_stride = 1};
}

static Block transposed(Block block) {
    return (Block){block.data,         block.stored, block.compute,    block.depth,
                   block.depth_stride, block.lines,  block.line_stride};
}

/* Every query's vector in one array with every key's in another. */
static void compare(const Head *head, int of_queries, int of_keys, Target scores) {
    multiply(head->tiling, tokens(head, of_queries, head->queries),
             tokens(head, of_keys, head->keys), scores, head->scratch);
}

static Target as_target(const Head *head, float *scores) {
    return (Target){.data = scores, .row_stride = head->stride, .column_stride = 1};
}

/* Adds weighted sums of the keys' vectors to those of the queries, or the other way round. */
static void mix(const Head *head, const float *weights, bool for_queries, int source, int result) {
    Block matrix = {(const char *)weights,
                    DTYPE_F32,
                    head->arrays[ATTENTION_QUERY].shape.dtype,
                    head->queries.end - head->queries.first,
                    head->stride,
                    head->keys.end - head->keys.first,
                    1};
    Target sums = {token_at(head, result, (for_queries ? head->queries : head->keys).first),
                   head->heads * head->head_size, 1, true};
    multiply(head->tiling, for_queries ? matrix : transposed(matrix),
             transposed(tokens(head, source, for_queries ? head->keys : head->queries)), sums,
             head->scratch);
}

static void clear_tokens(const Head *head, int array) {
    for (size_t token = 0; token < (size_t)head->arrays[array].shape.dims.at[1]; token++) {
        memset(token_at(head, array, token), 0, head->head_size * sizeof(float));
    }
}

/* One query's part of the block's arrays, from the first key that it sees. */
typedef struct {
    size_t count;
    float *weights, *slopes;
    const uint32_t *positions;
    size_t offset; /* of that key from the query, as an index of the bias */
    __m512i dropout_start;
} Line;

/* The hash of layer_dropout_mask. */
AVX512_INLINE __m512i scramble(__m512i bits) {
    bits =
        _mm512_mullo_epi32(bits ^ _mm512_srli_epi32(bits, 16), _mm512_set1_epi32((int)0x85EBCA6BU));
    return _mm512_mullo_epi32(bits ^ _mm512_srli_epi32(bits, 13),
                              _mm512_set1_epi32((int)0xC2B2AE35U));
}

static void clear_unseen(const Head *head, Range seen, float *from_seen) {
    size_t before = seen.first - head->keys.first;
    memset(from_seen - before, 0, before * sizeof(float));
    memset(from_seen + (seen.end - seen.first), 0, (head->keys.end - seen.end) * sizeof(float));
}

AVX512_INLINE Line line_of(const Head *head, size_t query) {
    Range seen = head->seen[query - head->queries.first];
    size_t start = (query - head->queries.first) * head->stride + seen.first - head->keys.first;
    uint32_t key = row_of(head, ATTENTION_DROPOUT_KEYS)[query] ^ head->site;
    return (Line){seen.end - seen.first,
                  head->weights + start,
                  head->slopes + start,
                  row_of(head, ATTENTION_KEY_POSITIONS) + seen.first,
                  seen.first + head->query_count - 1 - query,
                  _mm512_add_epi32(scramble(_mm512_set1_epi32((int)key)),
                                   _mm512_set1_epi32((int)((uint32_t)head->head * 0x9E3779B9U)))};
}

AVX512_INLINE __mmask16 kept_at(const Head *head, const Line *line, size_t i, __mmask16 mask) {
    if (head->threshold == 0) {
        return mask;
    }
    __m512i steps =
        _mm512_mullo_epi32(_mm512_maskz_loadu_epi32(mask, line->positions + i),
                           _mm512_set1_epi32((int)((uint32_t)head->heads * 0x9E3779B9U)));
    return _mm512_mask_cmpge_epu32_mask(mask,
                                        scramble(_mm512_add_epi32(line->dropout_start, steps)),
                                        _mm512_set1_epi32((int)head->threshold));
}

/* Turns scores into powers, and returns one over their sum. */
AVX512_INLINE float exponentiate(const Head *head, const Line *line) {
    __m512 highest = _mm512_set1_ps(-INFINITY);
    for (size_t i = 0; i < line->count; i += LANES) {
        __mmask16 mask = (__mmask16)first_lanes(line->count - i);
        __m512 scores = _mm512_maskz_loadu_ps(mask, line->weights + i);
        if (head->has_bias) {
            const float *bias = head->arrays[ATTENTION_BIAS].data;
            scores += _mm512_maskz_loadu_ps(mask, bias + head->head * 2 * head->query_count +
                                                      line->offset + i);
            _mm512_storeu_ps(line->weights + i, scores);
        }
        highest = _mm512_mask_max_ps(highest, mask, highest, scores);
    }
    float shift = _mm512_reduce_max_ps(highest);
    __m512 sum = _mm512_setzero_ps();
    for (size_t i = 0; i < line->count; i += LANES) {
        __mmask16 mask = (__mmask16)first_lanes(line->count - i);
        __m512 powers =
            _mm512_maskz_mov_ps(mask, vector_exp(_mm512_loadu_ps(line->weights + i) - shift));
        _mm512_storeu_ps(line->weights + i, powers);
        sum += powers;
    }
    return 1 / _mm512_reduce_add_ps(sum);
}

AVX512 static void attend(const KernelCall *call, size_t task, void *scratch) {
    Head head = head_of(call, task, scratch);
    clear_tokens(&head, MIXED);
    head.tiling->begin();
    while (next_block(&head)) {
        compare(&head, ATTENTION_QUERY, ATTENTION_KEY, as_target(&head, head.weights));
        for (size_t query = head.queries.first; query < head.queries.end; query++) {
            Line line = line_of(&head, query);
            float share = exponentiate(&head, &line) * head.boost;
            for (size_t i = 0; i < line.count; i += LANES) {
                __mmask16 kept = kept_at(&head, &line, i, (__mmask16)first_lanes(line.count - i));
                _mm512_storeu_ps(line.weights + i,
                                 _mm512_maskz_loadu_ps(kept, line.weights + i) * share);
            }
            clear_unseen(&head, head.seen[query - head.queries.first], line.weights);
        }
        mix(&head, head.weights, true, ATTENTION_VALUE, MIXED);
    }
    head.tiling->end();
}

/* From scores and the gradients of the weights after dropout, to those weights and the gradients of
 * the scores. These are also added to `by_offset`, unless it is NULL. */
AVX512_INLINE void differentiate(const Head *head, const Line *line, float *by_offset) {
    __mmask16 kept[MOST_ATTENDED_KEYS / LANES];
    float share = exponentiate(head, line);
    __m512 sum = _mm512_setzero_ps();
    for (size_t i = 0; i < line->count; i += LANES) {
        kept[i / LANES] = kept_at(head, line, i, (__mmask16)first_lanes(line->count - i));
        sum += _mm512_loadu_ps(line->weights + i) *
               _mm512_maskz_loadu_ps(kept[i / LANES], line->slopes + i);
    }
    float mean = _mm512_reduce_add_ps(sum) * share;
    for (size_t i = 0; i < line->count; i += LANES) {
        __m512 weights = _mm512_loadu_ps(line->weights + i) * (share * head->boost);
        __m512 slopes = weights * (_mm512_maskz_loadu_ps(kept[i / LANES], line->slopes + i) - mean);
        _mm512_storeu_ps(line->weights + i, _mm512_maskz_mov_ps(kept[i / LANES], weights));
        _mm512_storeu_ps(line->slopes + i, slopes);
        if (by_offset) {
            __mmask16 mask = (__mmask16)first_lanes(line->count - i);
            float *sums = by_offset + line->offset + i;
            _mm512_mask_storeu_ps(sums, mask, _mm512_maskz_loadu_ps(mask, sums) + slopes);
        }
    }
}

/* Here MIXED is the gradient of the mixed values. */
AVX512 static void attend_backward(const KernelCall *call, size_t task, void *scratch) {
    Head head = head_of(call, task, scratch);
    for (int array = QUERY_GRADIENT; array <= VALUE_GRADIENT; array++) {
        clear_tokens(&head, array);
    }
    float *by_offset = NULL;
    if (head.has_bias) {
        by_offset = (float *)call->arrays[BIAS_GRADIENT].data + task * 2 * head.query_count;
        memset(by_offset, 0, 2 * head.query_count * sizeof(float));
    }
    head.tiling->begin();
    while (next_block(&head)) {
        compare(&head, ATTENTION_QUERY, ATTENTION_KEY, as_target(&head, head.weights));
        compare(&head, MIXED, ATTENTION_VALUE, as_target(&head, head.slopes));
        for (size_t query = head.queries.first; query < head.queries.end; query++) {
            Line line = line_of(&head, query);
            differentiate(&head, &line, by_offset);
            clear_unseen(&head, head.seen[query - head.queries.first], line.weights);
            clear_unseen(&head, head.seen[query - head.queries.first], line.slopes);
        }
        mix(&head, head.slopes, true, ATTENTION_KEY, QUERY_GRADIENT);
        mix(&head, head.slopes, false, ATTENTION_QUERY, KEY_GRADIENT);
        mix(&head, head.weights, false, MIXED, VALUE_GRADIENT);
    }
    head.tiling->end();
}

const Kernel ATTENTION_KERNEL = {"attention", count_tasks, attend};
const Kernel ATTENTION_GRADIENT_KERNEL = {"attention gradient", count_tasks, attend_backward};

#endif
