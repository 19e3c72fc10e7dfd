/* Lets programs on the CPU call the kernels of src/kernel, which then run on XLA's threads. */
#ifndef PACKTRAIN_DEVICE_CUSTOM_CALL_H
#define PACKTRAIN_DEVICE_CUSTOM_CALL_H

#include "device/pjrt.h"

/* False for a plugin whose interface for this is missing or of another version. */
bool custom_call_register(const PJRT_Api *api);

#endif
