/* What each kind of accelerator offers, for plans and their estimates of time. */
#ifndef PACKTRAIN_DEVICE_CHIPS_H
#define PACKTRAIN_DEVICE_CHIPS_H

#include <stdint.h>

/* For one device, which on a TPU v2 or v3 is half a chip. */
typedef struct {
    const char *kind;
    int64_t memory;   /* the bytes that a program's peak may reach */
    double flops;     /* a second, in bf16, at best */
    double bandwidth; /* of its memory, in bytes a second */
    double clock;     /* the compiler's cycles a second; 0 if it counts none */
} Chip;

/* `kind` is the plugin's name for a device, such as "TPU v5 lite". NULL if it is not known. */
const Chip *chip_of_kind(const char *kind);

#endif
