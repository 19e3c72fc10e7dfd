/* Installing a plugin at the version that packtrain pins, into the user's cache. */
#ifndef PACKTRAIN_DEVICE_INSTALL_H
#define PACKTRAIN_DEVICE_INSTALL_H

#include "base/event.h"
#include "device/hardware.h"

/* Has pip fetch it, so that the user's index settings hold; no Python environment is changed.
 * The plugin appears whole or not at all, and an earlier one stays until then. */
bool install_plugin(Platform platform, Listener listener, Error *error);

#endif
