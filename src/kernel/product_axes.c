#include "kernel/product_axes.h"

#include <string.h>

#include "base/strings.h"

/* A bit for each array that has the axis. */
enum { ROWS = 5, COLUMNS = 6, DEPTH = 3 };

static int kind_of(Axis axis) {
    return (axis.strides[MATRIX_A] > 0) | (axis.strides[MATRIX_B] > 0) << 1 |
           (axis.strides[MATRIX_C] > 0) << 2;
}

static Axis take(Axes *axes, size_t index) {
    Axis axis = axes->at[index];
    axes->at[index] = axes->at[--axes->count];
    return axis;
}

static Axes lettered_axes(const KernelArray *arrays, const char *const *letters) {
    Axes axes = {0};
    char seen[COUNT_OF(axes.at) + 1] = "";
    for (int matrix = 0; matrix < MATRIX_COUNT; matrix++) {
        Dims dims = arrays[matrix].shape.dims;
        size_t stride = 1;
        for (int i = dims.rank - 1; i >= 0; stride *= (size_t)dims.at[i--]) {
            if (dims.at[i] > 1) {
                const char *found = strchr(seen, letters[matrix][i]);
                size_t index = found ? (size_t)(found - seen) : axes.count++;
                seen[index] = letters[matrix][i];
                axes.at[index].size = (size_t)dims.at[i];
                axes.at[index].strides[matrix] = stride;
            }
        }
    }
    return axes;
}

/* Joins two axes that follow each other in all their arrays, if there are such. */
static bool join_two(Axes *axes) {
    for (size_t outer = 0; outer < axes->count; outer++) {
        for (Axis *inner = axes->at; inner < axes->at + axes->count; inner++) {
            bool follows = true;
            for (int matrix = 0; matrix < MATRIX_COUNT; matrix++) {
                follows &= axes->at[outer].strides[matrix] == inner->size * inner->strides[matrix];
            }
            if (follows) {
                inner->size *= axes->at[outer].size;
                take(axes, outer);
                return true;
            }
        }
    }
    return false;
}

static bool is_contiguous(Axis axis) {
    return axis.strides[MATRIX_A] == 1 || axis.strides[MATRIX_B] == 1 ||
           axis.strides[MATRIX_C] == 1;
}

/* A contiguous axis of this kind, or else the longest. */
static Axis take_best(Axes *axes, int kind) {
    size_t best = axes->count;
    for (size_t i = 0; i < axes->count; i++) {
        if (kind_of(axes->at[i]) == kind &&
            (best == axes->count || is_contiguous(axes->at[i]) ||
             (!is_contiguous(axes->at[best]) && axes->at[i].size > axes->at[best].size))) {
            best = i;
        }
    }
    return best < axes->count ? take(axes, best) : (Axis){.size = 1};
}

ProductAxes product_axes(const KernelCall *call) {
    const char *of_a = strchr(call->settings, ' ') + 1;
    const char *of_b = strchr(of_a, ',') + 1;
    const char *of_c = strchr(of_b, '>') + 1;
    /* C is written a row at a time, so B is the operand that has its last axis. */
    int swaps = !memchr(of_b, of_c[strlen(of_c) - 1], (size_t)(of_c - of_b));
    ProductAxes product = {
        .arrays = {call->arrays[swaps], call->arrays[!swaps], call->arrays[MATRIX_C]},
        .compute = string_starts_with(call->settings, "bf16") ? DTYPE_BF16 : DTYPE_F32};
    Axes axes = lettered_axes(product.arrays,
                              (const char *[]){swaps ? of_b : of_a, swaps ? of_a : of_b, of_c});
    while (join_two(&axes)) {
    }
    product.rows = take_best(&axes, ROWS);
    product.columns = take_best(&axes, COLUMNS);
    product.depth = take_best(&axes, DEPTH);
    for (size_t i = 0; i < axes.count; i++) {
        Axes *rest = kind_of(axes.at[i]) == DEPTH ? &product.summed : &product.batch;
        rest->at[rest->count++] = axes.at[i];
    }
    return product;
}

size_t axes_places(const Axes *axes) {
    size_t places = 1;
    for (size_t i = 0; i < axes->count; i++) {
        places *= axes->at[i].size;
    }
    return places;
}

size_t axes_offset(const Axes *axes, size_t place, int matrix) {
    size_t offset = 0;
    for (size_t i = 0; i < axes->count; place /= axes->at[i++].size) {
        offset += place % axes->at[i].size * axes->at[i].strides[matrix];
    }
    return offset;
}
