#include "kernel/tiles.h"

#include "base/sizes.h"
#include "kernel/x86.h"

#if HAS_X86_KERNELS

enum { VECTOR_ROWS = 12, AMX_ROWS = 32 };

AVX512_INLINE __m512 add_product(bool in_bf16, __m512 sum, __m512i a, __m512i b) {
    return in_bf16 ? _mm512_dpbf16_ps(sum, (__m512bh)a, (__m512bh)b)
                   : _mm512_fmadd_ps(_mm512_castsi512_ps(a), _mm512_castsi512_ps(b), sum);
}

AVX512_INLINE void multiply_vectors(Tile tile, bool in_bf16) {
    __m512 left[VECTOR_ROWS];
    __m512 right[VECTOR_ROWS];
    UNROLLED for (size_t row = 0; row < VECTOR_ROWS; row++) {
        left[row] = right[row] = _mm512_setzero_ps();
        __builtin_prefetch(tile.c + row * tile.stride, 1);
        __builtin_prefetch(tile.c + row * tile.stride + LANES, 1);
    }
    for (size_t word = 0; word < tile.words; word++) {
        const uint32_t *b = tile.b + word * TILE_COLUMNS;
        __m512i b_left = _mm512_load_si512(b);
        __m512i b_right = _mm512_load_si512(b + LANES);
        __builtin_prefetch(b + (size_t)8 * TILE_COLUMNS);
        __builtin_prefetch(b + (size_t)8 * TILE_COLUMNS + LANES);
        UNROLLED for (size_t row = 0; row < VECTOR_ROWS; row++) {
            __m512i a = _mm512_set1_epi32((int)tile.a[row * ROW_STRIDE + word]);
            left[row] = add_product(in_bf16, left[row], a, b_left);
            right[row] = add_product(in_bf16, right[row], a, b_right);
        }
    }
    __mmask16 kept = tile.adds ? 0xFFFF : 0;
    UNROLLED for (size_t row = 0; row < VECTOR_ROWS; row++) {
        float *c = tile.c + row * tile.stride;
        _mm512_storeu_ps(c, left[row] + _mm512_maskz_loadu_ps(kept, c));
        _mm512_storeu_ps(c + LANES, right[row] + _mm512_maskz_loadu_ps(kept, c + LANES));
    }
}

AVX512 static void multiply_f32(const Tile *tile) {
    multiply_vectors(*tile, false);
}

AVX512 static void multiply_bf16(const Tile *tile) {
    multiply_vectors(*tile, true);
}

/* All eight registers get 16 rows of 64 bytes. */
AVX512 static void begin_amx(void) {
    static const struct {
        uint8_t palette, reserved[15];
        uint16_t row_bytes[16];
        uint8_t rows[16];
    } LAYOUT = {.palette = 1,
                .row_bytes = {64, 64, 64, 64, 64, 64, 64, 64},
                .rows = {16, 16, 16, 16, 16, 16, 16, 16}};
    _tile_loadconfig(&LAYOUT);
}

AVX512 static void end_amx(void) {
    _tile_release();
}

/* Registers 0 to 3 hold C, 4 and 5 hold A, and 6 and 7 hold B. */
AVX512 static void multiply_amx(const Tile *given) {
    enum { A_BYTES = ROW_STRIDE * 4, B_BYTES = TILE_COLUMNS * 4 };
    Tile tile = *given;
    float *lower = tile.c + LANES * tile.stride;
    size_t c_bytes = tile.stride * sizeof(float);
    if (tile.adds) {
        _tile_loadd(0, tile.c, c_bytes);
        _tile_loadd(1, tile.c + LANES, c_bytes);
        _tile_loadd(2, lower, c_bytes);
        _tile_loadd(3, lower + LANES, c_bytes);
    } else {
        _tile_zero(0);
        _tile_zero(1);
        _tile_zero(2);
        _tile_zero(3);
    }
    size_t fetched = 0;
    for (size_t word = 0; word < tile.words; word += LANES) {
        const uint32_t *b = tile.b + word * TILE_COLUMNS;
        /* Mixing these loads with the products is slower when two threads share a core. */
        _tile_loadd(4, tile.a + word, A_BYTES);
        _tile_stream_loadd(6, b, B_BYTES);
        _tile_stream_loadd(7, b + LANES, B_BYTES);
        _tile_loadd(5, tile.a + (size_t)LANES * ROW_STRIDE + word, A_BYTES);
        _tile_dpbf16ps(0, 4, 6);
        _tile_dpbf16ps(1, 4, 7);
        _tile_dpbf16ps(2, 5, 6);
        _tile_dpbf16ps(3, 5, 7);
        /* The next tile of C, a few rows at a time. */
        for (size_t end = smaller(fetched + 2, AMX_ROWS); fetched < end; fetched++) {
            __builtin_prefetch(tile.c + fetched * tile.stride + TILE_COLUMNS, 0, 2);
            __builtin_prefetch(tile.c + fetched * tile.stride + TILE_COLUMNS + LANES, 0, 2);
        }
    }
    _tile_stored(0, tile.c, c_bytes);
    _tile_stored(1, tile.c + LANES, c_bytes);
    _tile_stored(2, lower, c_bytes);
    _tile_stored(3, lower + LANES, c_bytes);
}

static void do_nothing(void) {}

const Tiling *tiling_for(Instructions instructions, DType compute) {
    static const Tiling F32 = {VECTOR_ROWS, MOST_PANEL_ROWS, multiply_f32, do_nothing, do_nothing};
    static const Tiling BF16 = {VECTOR_ROWS, MOST_PANEL_ROWS, multiply_bf16, do_nothing,
                                do_nothing};
    static const Tiling AMX = {AMX_ROWS, AMX_ROWS, multiply_amx, begin_amx, end_amx};
    return compute == DTYPE_F32 ? &F32 : instructions == INSTRUCTIONS_AMX ? &AMX : &BF16;
}

#endif
