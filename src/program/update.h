/* The part of a program that adds up the devices' gradients and updates the weights. */
#ifndef PACKTRAIN_PROGRAM_UPDATE_H
#define PACKTRAIN_PROGRAM_UPDATE_H

#include "program/spec.h"

/* The numbers of a training program: the settings of the body's optimizer, those of the head's,
 * one over the weight of the update's targets, a number that the hosts want added up, the logarithm
 * of the rate's decay from layer to layer, and the new weights' share of their average. */
enum {
    SETTINGS_OF_HEAD = SETTING_COUNT,
    SETTING_LOSS_SCALE = 2 * SETTING_COUNT,
    SETTING_REQUESTS,
    SETTING_LOG_LAYER_DECAY,
    SETTING_AVERAGE_SHARE,
    SETTING_UPDATE_KEY, /* 24 random bits, for dropout */
    STEP_SETTING_COUNT
};

/* This device's gradient of a parameter as STATE_SUMS holds it. If that is split, it is this
 * device's part of the sum over all devices, which that of a split weight is already. */
Tensor update_shard_gradient(const ProgramSpec *spec, size_t parameter, Tensor gradient);

/* Replaces the weights, their average, the optimizer's state and the loss scale in `state`, and
 * returns the norm of the gradient. */
Tensor update_weights(const ProgramSpec *spec, Tensor *const state[STATE_GROUP_COUNT],
                      const Tensor *sums, const Tensor *settings);

#endif
