/* Rotary positions: queries and keys are turned by angles that grow with the position, so that
 * their products depend only on how far apart two tokens are. */
#ifndef PACKTRAIN_MODEL_NN_ROTARY_H
#define PACKTRAIN_MODEL_NN_ROTARY_H

#include "graph/graph.h"

/* [head size / 2] in f32: theta^(-2m / head size). */
Tensor rotary_frequencies(Graph *graph, double theta, int64_t head_size);

/* Each is [rows, length, 1, head size] in f32, and serves all layers with these frequencies. */
typedef struct {
    Tensor cosines, sines;
} Rotation;

Rotation rotary_at(Tensor positions, Tensor frequencies);

/* For x [rows, length, heads, head size] in f32. Feature m turns with feature m + head size / 2. */
Tensor rotary_turn(Rotation rotation, Tensor x);

#endif
