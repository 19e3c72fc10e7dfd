/* `packtrain devices`: what this machine has and whether it works, as text for a bug report. */
#ifndef PACKTRAIN_SELFTEST_REPORT_H
#define PACKTRAIN_SELFTEST_REPORT_H

#include <stdio.h>

#include "device/devices.h"

/* Fails if the devices do not start or a check fails, which the text then says too. */
bool selftest_report(DeviceRequest request, FILE *out, Error *error);

#endif
