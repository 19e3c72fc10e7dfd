/* Private to src/kernel: copies of a product's operands in the order that the tiles read them.
 * They consist of 32-bit words. A word is one f32, or two bf16 that are neighbours in depth. */
#ifndef PACKTRAIN_KERNEL_PANELS_H
#define PACKTRAIN_KERNEL_PANELS_H

#include "base/shape.h"

enum {
    MOST_WORDS = 384,             /* of depth in a panel */
    ROW_STRIDE = MOST_WORDS + 16, /* so that the rows fall into different sets of the cache */
    TILE_COLUMNS = 32,
};

/* Rows of A or columns of B, which are both called lines. Strides are in values. */
typedef struct {
    const char *data;
    DType stored, compute;
    size_t lines, line_stride;
    size_t depth, depth_stride;
} Block;

/* Both fill up with zeros, to a multiple of 16 words. */
void pack_rows(Block block, size_t rows, uint32_t *panel); /* [rows, ROW_STRIDE] */
void pack_columns(Block block, uint32_t *panels);          /* [panels, words, TILE_COLUMNS] */

/* Without those zeros. */
static inline size_t block_words(Block block) {
    return block.compute == DTYPE_F32 ? block.depth : (block.depth + 1) / 2;
}

#endif
