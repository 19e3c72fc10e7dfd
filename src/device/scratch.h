/* XLA's CPU backend allocates a program's working memory anew for every run, and the kernel then
 * clears it page by page, which takes up to a sixth of the time. This keeps such a block from one
 * run for the next, in huge pages. */
#ifndef PACKTRAIN_DEVICE_SCRATCH_H
#define PACKTRAIN_DEVICE_SCRATCH_H

#include <stddef.h>

/* `library` is the CPU plugin's handle from dlopen. Nothing else in the process is affected. */
void scratch_attach(void *library);

/* Frees the block that is kept, before other work needs memory. Returns its size, or 0. */
size_t scratch_release(void);

#endif
