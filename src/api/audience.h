/* Private to src/api: all who listen to one command of a job. */
#ifndef PACKTRAIN_API_AUDIENCE_H
#define PACKTRAIN_API_AUDIENCE_H

#include "api/job.h"
#include "report/console.h"
#include "report/dossier.h"

typedef struct {
    packtrain_job *job;
    Console *console; /* or NULL, like the next */
    Dossier *dossier;
} Audience;

/* The listener is valid until audience_close, and the audience must not move meanwhile. */
Listener audience_open(Audience *audience, packtrain_job *job);

/* Adds the files that report on a run. */
bool audience_add_dossier(Audience *audience, const Options *options, Error *error);

void audience_close(Audience *audience);

#endif
