/* The hosts of a slice each make their own plan, and must all arrive at the same. */
#ifndef PACKTRAIN_TRAIN_HOSTS_H
#define PACKTRAIN_TRAIN_HOSTS_H

#include "train/plan.h"

/* Compares the plans and samples of the data. If they differ, it fails on every host alike, where
 * otherwise the run would hang or learn from the wrong examples. */
bool hosts_agree(const Devices *devices, const Plan *plan, Error *error);

#endif
