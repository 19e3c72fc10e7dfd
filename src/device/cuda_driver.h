/* Questions to NVIDIA's driver library, which is loaded only if it is there. */
#ifndef PACKTRAIN_DEVICE_CUDA_DRIVER_H
#define PACKTRAIN_DEVICE_CUDA_DRIVER_H

#include <stdbool.h>
#include <stddef.h>

/* The newest CUDA that the driver runs, as in 12040 for 12.4; 0 if its library does not load. */
int cuda_driver_version(void);

/* The bytes of a GPU, as numbered after CUDA_VISIBLE_DEVICES. What a process needs just to use it
 * does not count as free. False if there is no such GPU, or the driver cannot tell. */
bool cuda_driver_memory(int ordinal, size_t *free_bytes, size_t *total_bytes);

#endif
