#include "fake/queue.h"

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "fake/object.h"

typedef struct Job {
    STAILQ_ENTRY(Job) link;
    void (*run)(void *context);
    void *context;
} Job;

struct Queue {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t hurried;
    STAILQ_HEAD(, Job) jobs;
    size_t waiting;
    size_t due; /* of those that wait */
    bool closing;
};

static void *work(void *context) {
    Queue *queue = context;
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL); /* signals are the caller's business */
    pthread_mutex_lock(&queue->lock);
    while (queue->waiting > 0 || !queue->closing) {
        if (queue->due == 0) {
            pthread_cond_wait(&queue->hurried, &queue->lock);
            continue;
        }
        Job *job = STAILQ_FIRST(&queue->jobs);
        STAILQ_REMOVE_HEAD(&queue->jobs, link);
        queue->waiting--;
        queue->due--;
        pthread_mutex_unlock(&queue->lock);
        job->run(job->context);
        free(job);
        pthread_mutex_lock(&queue->lock);
    }
    pthread_mutex_unlock(&queue->lock);
    return NULL;
}

Queue *queue_new(void) {
    Queue *queue = allocate(1, sizeof *queue);
    pthread_mutex_init(&queue->lock, NULL);
    pthread_cond_init(&queue->hurried, NULL);
    STAILQ_INIT(&queue->jobs);
    if (pthread_create(&queue->thread, NULL, work, queue) != 0) {
        abort();
    }
    return queue;
}

void queue_add(Queue *queue, void (*run)(void *context), void *context) {
    Job *job = allocate(1, sizeof *job);
    *job = (Job){.run = run, .context = context};
    pthread_mutex_lock(&queue->lock);
    STAILQ_INSERT_TAIL(&queue->jobs, job, link);
    queue->waiting++;
    pthread_mutex_unlock(&queue->lock);
}

static void wake(Queue *queue, bool closing) {
    pthread_mutex_lock(&queue->lock);
    queue->due = queue->waiting;
    queue->closing |= closing;
    pthread_cond_signal(&queue->hurried);
    pthread_mutex_unlock(&queue->lock);
}

void queue_hurry(Queue *queue) {
    wake(queue, false);
}

void queue_free(Queue *queue) {
    wake(queue, true);
    pthread_join(queue->thread, NULL);
    pthread_cond_destroy(&queue->hurried);
    pthread_mutex_destroy(&queue->lock);
    free(queue);
}
