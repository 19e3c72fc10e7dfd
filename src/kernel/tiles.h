/* Private to src/kernel: the innermost loops of a product, which keep a tile of C in registers. */
#ifndef PACKTRAIN_KERNEL_TILES_H
#define PACKTRAIN_KERNEL_TILES_H

#include "kernel/instructions.h"
#include "kernel/panels.h"

enum { MOST_PANEL_ROWS = 48 };

typedef struct {
    const uint32_t *a, *b; /* in their panels */
    size_t words;
    float *c;
    size_t stride; /* between its rows */
    bool adds;     /* to what is in C */
} Tile;

typedef struct {
    size_t rows;       /* of a tile */
    size_t panel_rows; /* a multiple of that, and of 16 */
    void (*multiply)(const Tile *tile);
    void (*begin)(void), (*end)(void); /* around a thread's tiles */
} Tiling;

const Tiling *tiling_for(Instructions instructions, DType compute);

#endif
