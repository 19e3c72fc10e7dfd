/* How the fakes of several processes meet: through files in one folder. */
#ifndef PACKTRAIN_TESTS_FAKE_HOSTS_H
#define PACKTRAIN_TESTS_FAKE_HOSTS_H

#include "fake/settings.h"

typedef struct {
    const Settings *settings;
    int presence; /* a file that is locked while this host lives, or -1 */
    int64_t exchanges;
} Hosts;

/* Waits for the others. Leave even if this fails. */
bool hosts_join(Hosts *hosts, const Settings *settings, Error *error);
void hosts_leave(Hosts *hosts);

/* `messages` has one for each host. Given this host's own, it waits for all the others. */
bool hosts_exchange(Hosts *hosts, Bytes *messages, Error *error);

#endif
