#include "fake/object.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/queue.h>

typedef struct Header {
    _Alignas(max_align_t) LIST_ENTRY(Header) link;
    size_t references;
    void (*release)(void *object);
} Header;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* Also keeps LeakSanitizer quiet about what a caller rightly leaves on devices that hang. */
static LIST_HEAD(, Header) live;

void *allocate(size_t count, size_t size) {
    void *memory = calloc(count ? count : 1, size ? size : 1);
    if (!memory) {
        abort();
    }
    return memory;
}

void *object_new(size_t size, void (*release)(void *object)) {
    Header *header = allocate(1, sizeof *header + size);
    header->references = 1;
    header->release = release;
    pthread_mutex_lock(&lock);
    LIST_INSERT_HEAD(&live, header, link);
    pthread_mutex_unlock(&lock);
    return header + 1;
}

void *object_keep(void *object) {
    if (object) {
        pthread_mutex_lock(&lock);
        ((Header *)object - 1)->references++;
        pthread_mutex_unlock(&lock);
    }
    return object;
}

void object_drop(void *object) {
    if (!object) {
        return;
    }
    Header *header = (Header *)object - 1;
    pthread_mutex_lock(&lock);
    size_t left = --header->references;
    if (left == 0) {
        LIST_REMOVE(header, link);
    }
    pthread_mutex_unlock(&lock);
    if (left == 0) {
        if (header->release) {
            header->release(object);
        }
        free(header);
    }
}

size_t object_live_count(void) {
    size_t count = 0;
    pthread_mutex_lock(&lock);
    for (const Header *header = LIST_FIRST(&live); header; header = LIST_NEXT(header, link)) {
        count++;
    }
    pthread_mutex_unlock(&lock);
    return count;
}
