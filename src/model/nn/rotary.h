/* Rotary positions: queries and keys are turned by angles that grow with the position, so that
 * their products depend only on how far apart two tokens are. */
#ifndef PACKTRAIN_MODEL_NN_ROTARY_H
#define PACKTRAIN_MODEL_NN_ROTARY_H

#include "graph/graph.h"

/* Frequency m is theta^(-2m / head size), before a model for longer texts slows it down. */
typedef struct {
    double theta;
    double factor; /* by which frequencies are divided; 0 for none */
    /* If the length is not 0, only those that turn fewer than `low_turns` times in it are. Those
     * above `high_turns` stay, and those between are blended. */
    double original_length, low_turns, high_turns;
} Rotary;

/* [head size / 2] in f32. */
Tensor rotary_frequencies(Graph *graph, Rotary rotary, int64_t head_size);

/* Each is [rows, length, 1, head size] in f32, and serves all layers with these frequencies. */
typedef struct {
    Tensor cosines, sines;
} Rotation;

Rotation rotary_at(Tensor positions, Tensor frequencies);

/* For x [rows, length, heads, head size] in f32. Feature m turns with feature m + head size / 2. */
Tensor rotary_turn(Rotation rotation, Tensor x);

#endif
