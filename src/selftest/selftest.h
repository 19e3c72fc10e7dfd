/* Checks of devices against known answers. They need no files and no network.
 * Every host of a slice makes the same calls, and checks its own devices. */
#ifndef PACKTRAIN_SELFTEST_SELFTEST_H
#define PACKTRAIN_SELFTEST_SELFTEST_H

#include "device/program.h"
#include "graph/graph.h"

/* Each says in `finding` what it saw. A wrong answer is an error, like a failure of the device. */
bool selftest_transfers(const Devices *devices, Bytes *finding, Error *error);
bool selftest_layouts(const Devices *devices, Bytes *finding, Error *error);
bool selftest_collectives(const Devices *devices, Bytes *finding, Error *error);
bool selftest_products(const Devices *devices, Bytes *finding, Error *error);
bool selftest_training(const Devices *devices, Bytes *finding, Error *error);

/* For the checks themselves. */

/* Frees the graph. */
Program *selftest_compile(const Devices *devices, Graph *graph, Error *error);

/* Starts the program and waits for it. */
bool selftest_run(const Program *program, Array *const *arguments, Array **results, Error *error);

/* Stores an element, which the type must hold exactly, and loads one. */
void selftest_store(DType dtype, void *data, size_t index, double value);
double selftest_load(DType dtype, const void *data, size_t index);

#endif
