/* What the hosts of a slice tell each other, which they can do only through their devices.
 * Every host must make the same calls in the same order. */
#ifndef PACKTRAIN_PROGRAM_HOSTS_H
#define PACKTRAIN_PROGRAM_HOSTS_H

#include "device/program.h"

/* Set the first two and zero the rest. */
typedef struct {
    const Devices *devices;
    Listener listener;
    Bytes programs;
} Hosts;

/* Reads the buffers of all devices on all hosts, one after the other. */
bool hosts_gather(Hosts *hosts, Array *array, Shape shape, void *data, Error *error);

/* Fails on every host alike, with this message, unless all give the same text. */
bool hosts_agree(Hosts *hosts, const Bytes *text, const char *message, Error *error);

void hosts_free(Hosts *hosts);

/* Sets `*flag` on every host if it is set on any. The devices must be idle. */
bool hosts_any(Hosts *hosts, bool *flag, Error *error);

#endif
