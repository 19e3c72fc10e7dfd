/* A task is a block of C. */
#include "base/sizes.h"
#include "kernel/multiply.h"
#include "kernel/product_axes.h"
#include "kernel/x86.h"

#if HAS_X86_KERNELS

/* Below this many multiplications, waking another thread takes longer than it saves. */
enum { LEAST_SHARED_WORK = 1 << 21 };

typedef struct {
    ProductAxes axes;
    const Tiling *tiling;
    size_t height, width; /* of a block */
    size_t blocks_down, blocks_across;
} Division;

static size_t part_size(size_t size, size_t parts, size_t multiple) {
    return round_up(divide_up(size, parts), multiple);
}

static Division divide(const KernelCall *call) {
    Division plan = {.axes = product_axes(call)};
    plan.tiling = tiling_for(call->instructions, plan.axes.compute);
    size_t rows = plan.axes.rows.size;
    size_t columns = plan.axes.columns.size;
    size_t depth = plan.axes.depth.size;
    size_t down = 1;
    size_t across = divide_up(columns, multiply_width(plan.axes.compute, depth));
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

/* Where a block starts along each kind of axis. */
typedef struct {
    size_t batch, summed, row, column;
} Place;

static char *address_of(const ProductAxes *axes, int matrix, Place place) {
    size_t offset = axes_offset(&axes->batch, place.batch, matrix) +
                    axes_offset(&axes->summed, place.summed, matrix) +
                    place.row * axes->rows.strides[matrix] +
                    place.column * axes->columns.strides[matrix];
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
                   .depth = axes->depth.size,
                   .depth_stride = axes->depth.strides[matrix]};
}

static void multiply_block(const KernelCall *call, size_t task, void *scratch) {
    Division plan = divide(call);
    Place place = {.batch = task / plan.blocks_across / plan.blocks_down,
                   .row = task / plan.blocks_across % plan.blocks_down * plan.height,
                   .column = task % plan.blocks_across * plan.width};
    Target c = {(float *)address_of(&plan.axes, MATRIX_C, place), plan.axes.rows.strides[MATRIX_C],
                plan.axes.columns.strides[MATRIX_C], false};
    plan.tiling->begin();
    for (; place.summed < axes_places(&plan.axes.summed); place.summed++, c.adds = true) {
        multiply(plan.tiling, block_at(&plan, MATRIX_A, place), block_at(&plan, MATRIX_B, place), c,
                 scratch);
    }
    plan.tiling->end();
}

const Kernel PRODUCT_KERNEL = {"product", count_tasks, multiply_block};

#endif
