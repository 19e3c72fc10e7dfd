/* Opening the fake TPU of tests/fake. */
#ifndef PACKTRAIN_TESTS_DEVICE_FAKE_DEVICES_H
#define PACKTRAIN_TESTS_DEVICE_FAKE_DEVICES_H

#include <sys/types.h>

#include "support/execute.h"
#include "support/support.h"

/* `settings` are its variables without their prefix, such as "DEVICES=4 FAULT=replica". They last
 * for this call. Hosts meet in the scratch folder `slice`, which is NULL for a single host. */
Devices *try_fake(const char *settings, const char *slice, int count, Error *error);
Devices *open_fake(const char *settings);

/* Closes the devices, and checks that nothing of theirs was left undestroyed. */
void close_fake(Devices *devices);

/* A program that adds the sum over all replicas to its argument, in place. */
Program *try_summing(const Devices *devices, Shape shape, Error *error);

/* Runs part of a test in a process of its own, which is ended if it hangs. This process must not
 * have loaded the CPU plugin, whose threads a child would lack. */
pid_t child_start(void (*body)(int argument), int argument);
bool child_succeeds(pid_t child);

#endif
