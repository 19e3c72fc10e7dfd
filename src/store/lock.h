/* Keeps two live runs out of one folder. The lock ends with its process, so none is ever stale. */
#ifndef PACKTRAIN_STORE_LOCK_H
#define PACKTRAIN_STORE_LOCK_H

#include "base/files.h"

/* A zeroed Lock is none. */
typedef struct {
    bool is_held;
    int descriptor;
    Path path;
    char owner[160];
    bool made_folder;
} Lock;

/* Creates the folder if need be. */
bool lock_take(Lock *lock, const char *folder, Error *error);

/* Appends who holds a folder, as its file says, or nothing. */
void lock_read_owner(const char *folder, Bytes *owner);

/* A mounted drive does not tell other machines of the lock. There, the run that started last has
 * the folder, and this fails in the other. */
bool lock_check(const Lock *lock, Error *error);

/* Also removes the folder, if the lock made it and it is still empty. */
void lock_release(Lock *lock);

#endif
