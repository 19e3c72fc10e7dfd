#include "kernel/panels.h"

#include <string.h>

#include "base/sizes.h"
#include "kernel/x86.h"

#if HAS_X86_KERNELS

typedef enum { COPY_F32, COPY_BF16, ROUND_TO_BF16 } Conversion;

AVX512_INLINE size_t value_bytes(Conversion conversion) {
    return conversion == COPY_BF16 ? 2 : 4;
}

AVX512_INLINE size_t values_per_word(Conversion conversion) {
    return conversion == COPY_F32 ? 1 : 2;
}

AVX512_INLINE __m512i round_both(__m512 first, __m512 second) {
    return (__m512i)_mm512_cvtne2ps_pbh(second, first);
}

/* 16 words of one line. Values outside the mask are not read. */
AVX512_INLINE __m512i along_depth(Conversion conversion, const char *from, unsigned mask) {
    if (conversion == COPY_BF16) {
        return _mm512_maskz_loadu_epi16(mask, from);
    }
    __m512 first = _mm512_maskz_loadu_ps((__mmask16)mask, from);
    return conversion == COPY_F32
               ? _mm512_castps_si512(first)
               : round_both(first, _mm512_maskz_loadu_ps((__mmask16)(mask >> 16), from + 64));
}

/* One word of 16 lines. In bf16, its second halves lie `step` bytes after the first. */
AVX512_INLINE __m512i across_lines(Conversion conversion, const char *from, size_t step,
                                   __mmask16 mask, __mmask16 second_mask) {
    static const uint16_t ALTERNATE[32] = {0,  16, 1,  17, 2,  18, 3,  19, 4,  20, 5,
                                           21, 6,  22, 7,  23, 8,  24, 9,  25, 10, 26,
                                           11, 27, 12, 28, 13, 29, 14, 30, 15, 31};
    if (conversion == COPY_F32) {
        return _mm512_maskz_loadu_epi32(mask, from);
    }
    __m512i both =
        conversion == ROUND_TO_BF16
            ? round_both(_mm512_maskz_loadu_ps(mask, from),
                         _mm512_maskz_loadu_ps(second_mask, from + step))
            : _mm512_inserti64x4(_mm512_castsi256_si512(_mm256_maskz_loadu_epi16(mask, from)),
                                 _mm256_maskz_loadu_epi16(second_mask, from + step), 1);
    return _mm512_permutexvar_epi16(_mm512_loadu_si512(ALTERNATE), both);
}

AVX512_INLINE void transpose(__m512i square[LANES]) {
    __m512i other[LANES];
    UNROLLED for (int i = 0; i < LANES; i += 2) {
        other[i] = _mm512_unpacklo_epi32(square[i], square[i + 1]);
        other[i + 1] = _mm512_unpackhi_epi32(square[i], square[i + 1]);
    }
    UNROLLED for (int i = 0; i < LANES; i += 2) {
        int from = i - i % 4 / 2;
        square[i] = _mm512_unpacklo_epi64(other[from], other[from + 2]);
        square[i + 1] = _mm512_unpackhi_epi64(other[from], other[from + 2]);
    }
    UNROLLED for (int i = 0; i < LANES / 2; i++) {
        int at = i / 4 * 8 + i % 4;
        other[at] = _mm512_shuffle_i32x4(square[at], square[at + 4], 0x88);
        other[at + 4] = _mm512_shuffle_i32x4(square[at], square[at + 4], 0xDD);
    }
    UNROLLED for (int i = 0; i < LANES / 2; i++) {
        square[i] = _mm512_shuffle_i32x4(other[i], other[i + 8], 0x88);
        square[i + 8] = _mm512_shuffle_i32x4(other[i], other[i + 8], 0xDD);
    }
}

/* 16 words of 16 lines, of which `lines` and `depth` values exist. Gives a vector for each word if
 * the lines are contiguous, and otherwise for each line. */
AVX512_INLINE void load_square(Conversion conversion, bool by_word, const char *from, size_t step,
                               size_t lines, size_t depth, __m512i square[LANES]) {
    size_t per_word = values_per_word(conversion);
    __mmask16 mask = (__mmask16)first_lanes(lines);
    UNROLLED for (size_t i = 0; i < LANES; i++) {
        square[i] = by_word ? across_lines(conversion, from, step, i * per_word < depth ? mask : 0,
                                           i * per_word + 1 < depth ? mask : 0)
                            : along_depth(conversion, from, i < lines ? first_lanes(depth) : 0);
        from += by_word ? per_word * step : step;
    }
}

/* For a block that is contiguous neither way: a copy whose lines are 128 bytes apart. */
static void gather(Block block, const char *from, size_t lines, size_t depth, char *to) {
    size_t bytes = dtype_size(block.stored);
    for (size_t line = 0; line < lines; line++) {
        for (size_t i = 0; i < depth; i++) {
            memcpy(to + line * 128 + i * bytes,
                   from + (line * block.line_stride + i * block.depth_stride) * bytes, bytes);
        }
    }
}

AVX512_INLINE void pack_squares(Block block, size_t lines, uint32_t *panels, Conversion conversion,
                                bool by_word, bool as_columns) {
    size_t bytes = value_bytes(conversion);
    size_t full_depth = LANES * values_per_word(conversion);
    size_t words = round_up(block_words(block), LANES);
    size_t step = (by_word ? block.depth_stride : block.line_stride) * bytes;
    /* In the order of the source's memory. */
    for (size_t outer = 0; outer < (by_word ? words : lines); outer += LANES) {
        for (size_t inner = 0; inner < (by_word ? lines : words); inner += LANES) {
            size_t line = by_word ? inner : outer;
            size_t word = by_word ? outer : inner;
            size_t start = word * values_per_word(conversion);
            size_t height = smaller(LANES, block.lines - smaller(line, block.lines));
            size_t depth = smaller(full_depth, block.depth - start);
            const char *from =
                block.data + (line * block.line_stride + start * block.depth_stride) * bytes;
            __m512i square[LANES];
            if (!by_word && block.depth_stride > 1) {
                char copy[LANES * 128];
                gather(block, from, height, depth, copy);
                load_square(conversion, false, copy, 128, height, depth, square);
            } else if (height == LANES && depth == full_depth) { /* compiles without masks */
                load_square(conversion, by_word, from, step, LANES, full_depth, square);
            } else {
                load_square(conversion, by_word, from, step, height, depth, square);
            }
            if (by_word != as_columns) {
                transpose(square);
            }
            size_t column = line % TILE_COLUMNS;
            uint32_t *to =
                panels + (as_columns ? (line - column) * words + word * TILE_COLUMNS + column
                                     : line * ROW_STRIDE + word);
            UNROLLED for (size_t i = 0; i < LANES; i++) {
                _mm512_store_si512(to + i * (as_columns ? TILE_COLUMNS : ROW_STRIDE), square[i]);
            }
        }
    }
}

/* These two make a copy of the loops for each case, with its choices as constants. */
AVX512_INLINE void pack_converted(Block block, size_t lines, uint32_t *panels,
                                  Conversion conversion, bool as_columns) {
    if (block.line_stride == 1) {
        pack_squares(block, lines, panels, conversion, true, as_columns);
    } else {
        pack_squares(block, lines, panels, conversion, false, as_columns);
    }
}

AVX512_INLINE void pack(Block block, size_t lines, uint32_t *panels, bool as_columns) {
    if (block.compute == DTYPE_F32) {
        pack_converted(block, lines, panels, COPY_F32, as_columns);
    } else if (block.stored == DTYPE_F32) {
        pack_converted(block, lines, panels, ROUND_TO_BF16, as_columns);
    } else {
        pack_converted(block, lines, panels, COPY_BF16, as_columns);
    }
}

AVX512 void pack_rows(Block block, size_t rows, uint32_t *panel) {
    pack(block, rows, panel, false);
}

AVX512 void pack_columns(Block block, uint32_t *panels) {
    pack(block, round_up(block.lines, TILE_COLUMNS), panels, true);
}

#endif
