/* A task is a block of C. For each stretch of the depth it packs its columns of B, which stay in
 * the second-level cache, and passes panels of A's rows over them. */
#include <unistd.h>

#include "base/sizes.h"
#include "kernel/product_axes.h"
#include "kernel/tiles.h"
#include "kernel/x86.h"

#if HAS_X86_KERNELS

/* Below this many multiplications, waking another thread takes longer than it saves. */
enum { LEAST_SHARED_WORK = 1 << 21 };

typedef struct {
    ProductAxes axes;
    const Tiling *tiling;
    size_t height, width, depth; /* of a block */
    size_t blocks_down, blocks_across;
} Division;

/* Half of the second-level cache. Asked once, since it is slow in a virtual machine. */
static size_t bytes_for_columns(void) {
    static _Atomic size_t bytes;
    if (bytes == 0) {
        long cache = sysconf(_SC_LEVEL2_CACHE_SIZE);
        bytes = smaller(larger(cache > 0 ? (size_t)cache : 0, 1 << 20), KERNEL_SCRATCH_BYTES) / 2;
    }
    return bytes;
}

static size_t part_size(size_t size, size_t parts, size_t multiple) {
    return round_up(divide_up(size, parts), multiple);
}

static Division divide(const KernelCall *call) {
    Division plan = {.axes = product_axes(call)};
    plan.tiling = tiling_for(call->instructions, plan.axes.compute);
    size_t rows = plan.axes.rows.size;
    size_t columns = plan.axes.columns.size;
    size_t depth = plan.axes.depth.size;
    size_t per_word = 4 / dtype_size(plan.axes.compute);
    plan.depth = part_size(depth, divide_up(depth, MOST_WORDS * per_word), LANES * per_word);
    size_t widest = bytes_for_columns() / (plan.depth / per_word * 4) / TILE_COLUMNS * TILE_COLUMNS;
    size_t down = 1;
    size_t across = divide_up(columns, widest);
    size_t batch = axes_places(&plan.axes.batch);
    /* Until the threads get equal shares. Square blocks repeat the least packing. */
    while (batch * down * across % call->threads != 0 &&
           batch * down * across < 4 * call->threads &&
           rows / down * (columns / across) * depth > LEAST_SHARED_WORK) {
        ++*(rows / down > columns / across ? &down : &across);
    }
    plan.height = part_size(rows, down, plan.tiling->rows);
    plan.width = part_size(columns, across, TILE_COLUMNS);
    plan.blocks_down = divide_up(rows, plan.height);
    plan.blocks_across = divide_up(columns, plan.width);
    return plan;
}

static size_t count_tasks(const KernelCall *call) {
    Division plan = divide(call);
    return axes_places(&plan.axes.batch) * plan.blocks_down * plan.blocks_across;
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

static void multiply_blocks(const Division *plan, Block a, Block b, float *c, bool adds,
                            uint32_t *scratch) {
    const Tiling *tiling = plan->tiling;
    uint32_t *columns = scratch + (size_t)MOST_PANEL_ROWS * ROW_STRIDE;
    size_t column_stride = plan->axes.columns.strides[MATRIX_C];
    Tile tile = {
        .words = block_words(a), .stride = plan->axes.rows.strides[MATRIX_C], .adds = adds};
    pack_columns(b, columns);
    for (size_t row = 0; row < a.lines; row += tiling->rows) {
        if (row % tiling->panel_rows == 0) {
            Block panel = a;
            panel.data += row * a.line_stride * dtype_size(a.stored);
            panel.lines = smaller(tiling->panel_rows, a.lines - row);
            pack_rows(panel, round_up(panel.lines, tiling->rows), scratch);
        }
        tile.a = scratch + row % tiling->panel_rows * ROW_STRIDE;
        for (size_t column = 0; column < b.lines; column += TILE_COLUMNS) {
            tile.b = columns + column * round_up(tile.words, LANES);
            tile.c = c + row * tile.stride + column * column_stride;
            size_t height = smaller(tiling->rows, a.lines - row);
            size_t width = smaller(TILE_COLUMNS, b.lines - column);
            if (height == tiling->rows && width == TILE_COLUMNS && column_stride == 1) {
                tiling->multiply(&tile);
            } else {
                multiply_part(tiling, tile, height, width, column_stride);
            }
        }
    }
}

/* Where a block starts along each kind of axis. */
typedef struct {
    size_t batch, summed, row, column, depth;
} Place;

static char *address_of(const ProductAxes *axes, int matrix, Place place) {
    size_t offset =
        axes_offset(&axes->batch, place.batch, matrix) +
        axes_offset(&axes->summed, place.summed, matrix) + place.row * axes->rows.strides[matrix] +
        place.column * axes->columns.strides[matrix] + place.depth * axes->depth.strides[matrix];
    return (char *)axes->arrays[matrix].data +
           offset * dtype_size(axes->arrays[matrix].shape.dtype);
}

static Block block_at(const Division *plan, int matrix, Place place) {
    const ProductAxes *axes = &plan->axes;
    bool is_a = matrix == MATRIX_A;
    return (Block){.data = address_of(axes, matrix, place),
                   .stored = axes->arrays[matrix].shape.dtype,
                   .compute = axes->compute,
                   .lines = is_a ? smaller(plan->height, axes->rows.size - place.row)
                                 : smaller(plan->width, axes->columns.size - place.column),
                   .line_stride = (is_a ? axes->rows : axes->columns).strides[matrix],
                   .depth = smaller(plan->depth, axes->depth.size - place.depth),
                   .depth_stride = axes->depth.strides[matrix]};
}

static void run_task(const KernelCall *call, size_t task, void *scratch) {
    Division plan = divide(call);
    Place place = {.batch = task / plan.blocks_across / plan.blocks_down,
                   .row = task / plan.blocks_across % plan.blocks_down * plan.height,
                   .column = task % plan.blocks_across * plan.width};
    float *c = (float *)address_of(&plan.axes, MATRIX_C, place);
    if (plan.tiling->begin) {
        plan.tiling->begin();
    }
    for (; place.summed < axes_places(&plan.axes.summed); place.summed++) {
        for (place.depth = 0; place.depth < plan.axes.depth.size; place.depth += plan.depth) {
            multiply_blocks(&plan, block_at(&plan, MATRIX_A, place),
                            block_at(&plan, MATRIX_B, place), c,
                            place.summed > 0 || place.depth > 0, scratch);
        }
    }
    if (plan.tiling->end) {
        plan.tiling->end();
    }
}

const Kernel PRODUCT_KERNEL = {"product", count_tasks, run_task};

#endif
