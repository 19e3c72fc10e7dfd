#ifndef PACKTRAIN_BASE_CLOCK_H
#define PACKTRAIN_BASE_CLOCK_H

/* Seconds on a clock that never goes back; only differences mean anything. */
double clock_seconds(void);

#endif
