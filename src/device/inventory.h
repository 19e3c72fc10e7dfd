/* The machine, its plugins and its devices as lines of text for a bug report. They name no host,
 * and of the environment only what steers a plugin. */
#ifndef PACKTRAIN_DEVICE_INVENTORY_H
#define PACKTRAIN_DEVICE_INVENTORY_H

#include "device/devices.h"

/* Loads no plugin, so it works when they do not. */
void inventory_machine(Bytes *text);

/* The plugins that this process has opened. `named` is the file of --plugin, or NULL. */
void inventory_loaded(const char *named, Bytes *text);

void inventory_devices(const Devices *devices, Bytes *text);

#endif
