/* Batches of rows go round a ring: the calling thread fills them, any worker tokenizes them, and
 * the calling thread writes them in their order. The ring bounds the memory. */
#include "data/corpus/tokenize.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/sizes.h"
#include "base/threads.h"
#include "text/common/unicode.h"

enum {
    MOST_WORKERS = 128,
    BATCHES_PER_WORKER = 3,
    BATCH_ROWS = 1024,
    BATCH_BYTES = 64 * 1024,
    HELD_BYTES = 32 * 1024 * 1024, /* of text in the ring; only huge rows come near it */
};

typedef struct {
    size_t count;
    Bytes text;
    CorpusText rows[BATCH_ROWS]; /* their texts lie end to end in `text` */
    uint64_t lines_done;

    /* The worker's. */
    Bytes tokens;
    RowShape shapes[BATCH_ROWS];
    Error error;
    bool is_done; /* under the lock */
} RowBatch;

typedef struct {
    const CorpusRequest *request;
    RowBatch *batches;
    size_t capacity;

    pthread_mutex_t lock;
    pthread_cond_t has_work;
    pthread_cond_t has_result;
    uint64_t filled, taken; /* counts of batches, like `written` */
    bool is_closed;

    /* The calling thread's. */
    Listener recorder;
    CorpusText last;     /* the row that was read last */
    uint64_t lines_read; /* about how many lines of all the files lie before it */
    uint64_t written;
    size_t held_bytes;
    uint64_t bytes_done;
    CorpusExtent extent;
    double started;
} Ring;

bool corpus_is_blank(const char *text, size_t size) {
    for (size_t at = 0; at < size;) {
        const utf8proc_property_t *property =
            utf8proc_get_property(text_next((Text){text, size}, &at));
        int direction = property->bidi_class;
        if (property->category != UTF8PROC_CATEGORY_ZS && direction != UTF8PROC_BIDI_CLASS_WS &&
            direction != UTF8PROC_BIDI_CLASS_B && direction != UTF8PROC_BIDI_CLASS_S) {
            return false;
        }
    }
    return true;
}

static void tokenize_batch(const Tokenizer *tokenizer, RowBatch *batch) {
    const char *text = bytes_text(&batch->text);
    for (size_t i = 0; i < batch->count; i++) {
        const CorpusText *row = &batch->rows[i];
        size_t before = BYTES_COUNT(&batch->tokens, int32_t);
        if (!tokenizer_encode(tokenizer, text, row->size, &batch->tokens, &batch->error)) {
            error_prefix(&batch->error, "%s:%zu: ", row->path, row->line);
            return;
        }
        batch->shapes[i] = (RowShape){BYTES_COUNT(&batch->tokens, int32_t) - before,
                                      !corpus_is_blank(text, row->size)};
        text += row->size;
    }
}

static void *work(void *context) {
    Ring *ring = context;
    pthread_mutex_lock(&ring->lock);
    while (!ring->is_closed) {
        if (ring->taken == ring->filled) {
            pthread_cond_wait(&ring->has_work, &ring->lock);
            continue;
        }
        RowBatch *batch = &ring->batches[ring->taken++ % ring->capacity];
        pthread_mutex_unlock(&ring->lock);
        tokenize_batch(ring->request->tokenizer, batch);
        pthread_mutex_lock(&ring->lock);
        batch->is_done = true;
        pthread_cond_signal(&ring->has_result);
    }
    pthread_mutex_unlock(&ring->lock);
    return NULL;
}

static ReadResult fill_batch(Ring *ring, Error *error) {
    RowBatch *batch = &ring->batches[ring->filled % ring->capacity];
    ReadResult result = READ_RECORD;
    for (batch->count = 0; batch->count < BATCH_ROWS && batch->text.size < BATCH_BYTES;) {
        CorpusText row;
        result = ring->request->next(ring->request->context, ring->recorder, &row, error);
        if (result != READ_RECORD) {
            break;
        }
        ring->lines_read += row.line - (row.path == ring->last.path ? ring->last.line : 0);
        ring->last = row;
        bytes_append(&batch->text, row.text, row.size);
        if (batch->text.failed) {
            (void)FAIL_MEMORY(error);
            result = READ_FAILED;
            break;
        }
        batch->rows[batch->count++] = (CorpusText){row.path, row.line, NULL, row.size};
    }
    batch->lines_done = ring->lines_read;
    ring->held_bytes += batch->text.size;
    pthread_mutex_lock(&ring->lock);
    batch->is_done = false;
    ring->filled++;
    pthread_cond_signal(&ring->has_work);
    pthread_mutex_unlock(&ring->lock);
    return result;
}

static void report(const Ring *ring, uint64_t done, uint64_t total) {
    event_progress(ring->request->listener, (Progress){.activity = "Tokenizing",
                                                       .unit = PROGRESS_BYTES,
                                                       .done = done,
                                                       .total = total,
                                                       .seconds = clock_seconds() - ring->started,
                                                       .loss = NAN});
}

/* The texts fall short of the files' size by the other columns, for which the lines make up. */
static uint64_t estimate_done(const Ring *ring, uint64_t lines_done) {
    const CorpusExtent *extent = &ring->extent;
    if (!extent->bytes) {
        return ring->bytes_done;
    }
    double share = (double)(lines_done ? lines_done - 1 : 0) / fmax((double)extent->lines, 1);
    double done = fmax((double)ring->bytes_done, share * (double)extent->bytes);
    return (uint64_t)fmin(done, (double)(extent->bytes - 1));
}

static bool write_batch(Ring *ring, CorpusWriter *writer, Error *error) {
    RowBatch *batch = &ring->batches[ring->written++ % ring->capacity];
    pthread_mutex_lock(&ring->lock);
    while (!batch->is_done) {
        pthread_cond_wait(&ring->has_result, &ring->lock);
    }
    pthread_mutex_unlock(&ring->lock);
    if (batch->error.kind) {
        *error = batch->error;
        return false;
    }
    if (!corpus_writer_add(writer, &batch->tokens, batch->shapes, batch->count, error)) {
        return false;
    }
    ring->held_bytes -= batch->text.size;
    ring->bytes_done += batch->text.size + batch->count;
    report(ring, estimate_done(ring, batch->lines_done), ring->extent.bytes);
    bytes_free(&batch->text);
    bytes_free(&batch->tokens);
    return true;
}

static bool read_and_write(Ring *ring, CorpusWriter *writer, Error *error) {
    report(ring, 0, ring->extent.bytes);
    ReadResult result = READ_RECORD;
    while (result == READ_RECORD || ring->written < ring->filled) {
        bool has_room =
            ring->filled - ring->written < ring->capacity && ring->held_bytes < HELD_BYTES;
        if (result == READ_RECORD && has_room) {
            result = fill_batch(ring, error);
        } else if (!write_batch(ring, writer, error)) {
            return false;
        }
    }
    if (result == READ_FAILED) {
        return false;
    }
    if (!ring->last.path) {
        return FAIL_INPUT(error, "%.*s: the file has no rows",
                          (int)strcspn(ring->request->files, "\n"), ring->request->files);
    }
    uint64_t total = ring->extent.bytes ? ring->extent.bytes : ring->bytes_done;
    report(ring, total, total);
    return true;
}

bool corpus_tokenize(const CorpusRequest *request, Listener recorder, CorpusExtent extent,
                     CorpusWriter *writer, Error *error) {
    size_t cores = smaller(threads_cores(), MOST_WORKERS);
    Ring ring = {.request = request,
                 .capacity = cores * BATCHES_PER_WORKER,
                 .lock = PTHREAD_MUTEX_INITIALIZER,
                 .has_work = PTHREAD_COND_INITIALIZER,
                 .has_result = PTHREAD_COND_INITIALIZER,
                 .recorder = recorder,
                 .extent = extent,
                 .started = clock_seconds()};
    ring.batches = calloc(ring.capacity, sizeof *ring.batches);
    if (!ring.batches) {
        return FAIL_MEMORY(error);
    }
    pthread_t workers[MOST_WORKERS];
    size_t running = 0;
    while (running < cores && pthread_create(&workers[running], NULL, work, &ring) == 0) {
        running++;
    }
    bool ok = running ? read_and_write(&ring, writer, error)
                      : FAIL_RUN(error, "cannot start a thread; raise the limit on processes");

    pthread_mutex_lock(&ring.lock);
    ring.is_closed = true;
    pthread_cond_broadcast(&ring.has_work);
    pthread_mutex_unlock(&ring.lock);
    while (running) {
        pthread_join(workers[--running], NULL);
    }
    for (size_t i = 0; i < ring.capacity; i++) {
        bytes_free(&ring.batches[i].text);
        bytes_free(&ring.batches[i].tokens);
    }
    free(ring.batches);
    return ok;
}
