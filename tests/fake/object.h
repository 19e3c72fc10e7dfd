/* Memory for the fake, which aborts when there is none. What it hands to its caller is counted. */
#ifndef PACKTRAIN_TESTS_FAKE_OBJECT_H
#define PACKTRAIN_TESTS_FAKE_OBJECT_H

#include <stddef.h>

/* Zeroed, for `free`. */
void *allocate(size_t count, size_t size);

/* Zeroed, with one reference. `release`, unless NULL, is called when the last one goes. */
void *object_new(size_t size, void (*release)(void *object));

/* Both take NULL. */
void *object_keep(void *object);
void object_drop(void *object);

size_t object_live_count(void);

#endif
