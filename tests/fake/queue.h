/* A thread that does jobs in order, but only once it is hurried. */
#ifndef PACKTRAIN_TESTS_FAKE_QUEUE_H
#define PACKTRAIN_TESTS_FAKE_QUEUE_H

typedef struct Queue Queue;

Queue *queue_new(void);
void queue_add(Queue *queue, void (*run)(void *context), void *context);

/* Starts all jobs that were added so far. */
void queue_hurry(Queue *queue);

/* Waits for all jobs, however long they take. */
void queue_free(Queue *queue);

#endif
