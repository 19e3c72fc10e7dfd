/* Private to src/api: calls into the program that embeds the library. */
#ifndef PACKTRAIN_API_CALLBACKS_H
#define PACKTRAIN_API_CALLBACKS_H

#include "api/job.h"

/* Passes an event on to the job's callback, if it has one and the event is public. */
void callbacks_notify(packtrain_job *job, const Event *event);

CustomMetric callbacks_metric(packtrain_job *job);

#endif
