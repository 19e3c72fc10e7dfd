/* Memory for one step on one text: on the stack for a sentence, and on the heap for more. */
#ifndef PACKTRAIN_TEXT_WORKSPACE_H
#define PACKTRAIN_TEXT_WORKSPACE_H

#include <stdlib.h>

#include "base/bytes.h"

/* Needs no initializer. */
typedef struct {
    void *heap;
    _Alignas(max_align_t) char stack[16 * 1024];
} Workspace;

/* The memory is not zeroed. Without memory, gives NULL and marks `ids` as failed. */
static inline void *workspace_open(Workspace *workspace, size_t count, size_t size, Bytes *ids) {
    if (count <= sizeof workspace->stack / size) {
        workspace->heap = NULL;
        return workspace->stack;
    }
    workspace->heap = reallocarray(NULL, count, size);
    ids->failed = ids->failed || !workspace->heap;
    return workspace->heap;
}

static inline void workspace_close(Workspace *workspace) {
    free(workspace->heap);
}

#endif
