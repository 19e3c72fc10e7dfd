/* A decision that one host has cause for and all must take. */
#ifndef PACKTRAIN_TRAIN_VOTE_H
#define PACKTRAIN_TRAIN_VOTE_H

#include "program/hosts.h"

/* Sets `*wish` on every host if it is set on any. The devices must be idle. */
bool vote_any(Hosts *hosts, bool *wish, Error *error);

#endif
