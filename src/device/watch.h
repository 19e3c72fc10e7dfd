/* Waiting for devices, for the files of this folder only. When one replica fails, the others may
 * wait for it in a collective forever. So every wait ends at the first failure of any launch. */
#ifndef PACKTRAIN_DEVICE_WATCH_H
#define PACKTRAIN_DEVICE_WATCH_H

#include "device/devices.h"
#include "device/pjrt.h"

/* What is under way on one client, and its first failure. */
typedef struct Watch Watch;

Watch *watch_new(const PJRT_Api *api, Error *error);

/* Takes NULL. One that is stuck stays allocated, as the plugin may still call it. */
void watch_free(Watch *watch);

/* False, with the cause, once a launch has failed. */
bool watch_check(Watch *watch, Error *error);

/* Waits until nothing is under way. Takes a NULL error. */
bool watch_drain(Watch *watch, Error *error);

/* Whether nothing is under way. */
bool watch_is_idle(Watch *watch);

/* For how long any launch has been under way. */
double watch_busy_seconds(Watch *watch);

/* Whether devices still wait for one that failed. Destroying what they use could block too. */
bool watch_is_stuck(Watch *watch);

/* The number of the next launch: 1, 2, 3 and so on. */
int watch_next_launch(Watch *watch);

/* Some events that are awaited together. */
typedef struct Wait Wait;

/* `is_launch`: a failure of these events ends all other waits too. */
Wait *wait_new(Watch *watch, bool is_launch, Error *error);

/* Takes over the event, which may be NULL. At most MAX_HOST_DEVICES of them. */
void wait_add(Wait *wait, PJRT_Event *event);

/* Frees the wait. Takes NULL, and a NULL error. */
bool wait_finish(Wait *wait, Error *error);

#endif
