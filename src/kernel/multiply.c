/* For each stretch of the depth, columns of B are packed and stay in the second-level cache, while
 * panels of A's rows pass over them. */
#include "kernel/multiply.h"

#include <unistd.h>

#include "base/sizes.h"
#include "kernel/x86.h"

#if HAS_X86_KERNELS

/* Half of the second-level cache. Asked once, since it is slow in a virtual machine. */
static size_t bytes_for_columns(void) {
    static _Atomic size_t bytes;
    if (bytes == 0) {
        long cache = sysconf(_SC_LEVEL2_CACHE_SIZE);
        bytes = smaller(larger(cache > 0 ? (size_t)cache : 0, 1 << 20), 2 << 20) / 2;
    }
    return bytes;
}

static size_t stretch_of(DType compute, size_t depth) {
    size_t per_word = compute == DTYPE_F32 ? 1 : 2;
    return round_up(divide_up(depth, divide_up(depth, MOST_WORDS * per_word)), LANES * per_word);
}

size_t multiply_width(DType compute, size_t depth) {
    size_t bytes = stretch_of(compute, depth) * dtype_size(compute);
    return bytes_for_columns() / bytes / TILE_COLUMNS * TILE_COLUMNS;
}

static Block part_of(Block block, size_t line, size_t lines, size_t start, size_t depth) {
    block.data +=
        (line * block.line_stride + start * block.depth_stride) * dtype_size(block.stored);
    block.lines = smaller(lines, block.lines - line);
    block.depth = smaller(depth, block.depth - start);
    return block;
}

/* Through a copy, for a tile that passes the edge of C or whose columns are not neighbours. */
AVX512 static void multiply_part(const Tiling *tiling, Tile tile, size_t rows, size_t columns,
                                 size_t column_stride) {
    _Alignas(64) float copy[MOST_PANEL_ROWS * TILE_COLUMNS];
    tiling->multiply(&(Tile){tile.a, tile.b, tile.words, copy, TILE_COLUMNS, false});
    for (size_t row = 0; row < rows; row++) {
        const float *sums = copy + row * TILE_COLUMNS;
        float *c = tile.c + row * tile.stride;
        for (size_t i = 0; column_stride == 1 && i < columns; i += LANES) {
            __mmask16 mask = (__mmask16)first_lanes(columns - i);
            __m512 before = _mm512_maskz_loadu_ps(tile.adds ? mask : 0, c + i);
            _mm512_mask_storeu_ps(c + i, mask, _mm512_load_ps(sums + i) + before);
        }
        for (size_t i = 0; column_stride != 1 && i < columns; i++) {
            c[i * column_stride] = sums[i] + (tile.adds ? c[i * column_stride] : 0);
        }
    }
}

static void multiply_stretch(const Tiling *tiling, Block a, Block b, Target c, uint32_t *scratch) {
    uint32_t *columns = scratch + (size_t)MOST_PANEL_ROWS * ROW_STRIDE;
    Tile tile = {.words = block_words(a), .stride = c.row_stride, .adds = c.adds};
    pack_columns(b, columns);
    for (size_t row = 0; row < a.lines; row += tiling->rows) {
        if (row % tiling->panel_rows == 0) {
            Block panel = part_of(a, row, tiling->panel_rows, 0, a.depth);
            pack_rows(panel, round_up(panel.lines, tiling->rows), scratch);
        }
        tile.a = scratch + row % tiling->panel_rows * ROW_STRIDE;
        for (size_t column = 0; column < b.lines; column += TILE_COLUMNS) {
            tile.b = columns + column * round_up(tile.words, LANES);
            tile.c = c.data + row * c.row_stride + column * c.column_stride;
            size_t height = smaller(tiling->rows, a.lines - row);
            size_t width = smaller(TILE_COLUMNS, b.lines - column);
            if (height == tiling->rows && width == TILE_COLUMNS && c.column_stride == 1) {
                tiling->multiply(&tile);
            } else {
                multiply_part(tiling, tile, height, width, c.column_stride);
            }
        }
    }
}

void multiply(const Tiling *tiling, Block a, Block b, Target c, void *scratch) {
    size_t width = multiply_width(a.compute, a.depth);
    size_t stretch = stretch_of(a.compute, a.depth);
    for (size_t column = 0; column < b.lines; column += width) {
        for (size_t start = 0; start < a.depth; start += stretch) {
            Target part = {c.data + column * c.column_stride, c.row_stride, c.column_stride,
                           c.adds || start > 0};
            multiply_stretch(tiling, part_of(a, 0, a.lines, start, stretch),
                             part_of(b, column, width, start, stretch), part, scratch);
        }
    }
}

#endif
