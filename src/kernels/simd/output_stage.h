/* Takes integer sums to bytes in registers. */
#ifndef TW_KERNELS_SIMD_OUTPUT_STAGE_H
#define TW_KERNELS_SIMD_OUTPUT_STAGE_H

#include "kernels/simd/math.h"
#include "kernels/simd/moves.h"

INLINE floats in_steps(floats x, tw_requantiser to) {
    return smaller(larger(x / to.step, splat(to.lowest)), splat(to.highest));
}

INLINE ints nearest_integers(floats x) {
#ifdef X86
    return (ints)X86(cvtps_epi32)(x);
#else
    return __builtin_convertvector(round_to_even(x), ints);
#endif
}

/* The chain is long, so several rows go through it side by side. */
enum { STAGE_ROWS = 4 };

#define EACH_STAGE_ROW(r) UNROLLED for (int r = 0; (r) < STAGE_ROWS; (r)++) /* NOLINT */

/* TW_F32 stands for no addend. A short last group repeats a row. */
INLINE void requantise_rows(const tw_output_block *block, tw_output_numbers n, tw_dtype addend) {
    const tw_output_block b = *block;
    int32_t zero = addend == TW_F32 ? n.first.zero : n.second.zero;
    for (int64_t first = 0; first < b.area.rows; first += STAGE_ROWS) {
        const char *sums[STAGE_ROWS], *others[STAGE_ROWS];
        char *to[STAGE_ROWS];
        EACH_STAGE_ROW(r) {
            int64_t row = first + r < b.area.rows ? first + r : first;
            sums[r] = word_at(b.sums, row * b.pitch);
            others[r] = addend == TW_F32 ? NULL : (char *)b.addend.data + b.addend.rows[row];
            to[r] = (char *)b.to.data + b.to.rows[row];
        }
        for (int64_t r = first + STAGE_ROWS; r < first + 2 * (int64_t)STAGE_ROWS && r < b.area.rows;
             r++)
            for (int64_t c = 0; addend != TW_F32 && c < b.area.columns; c += 64)
                __builtin_prefetch((char *)b.addend.data + b.addend.rows[r] + c);
        for (int64_t c = 0; c < b.area.columns; c += LANES) {
            floats x[STAGE_ROWS], y[STAGE_ROWS];
            bits offset = (bits)load(b.offsets + c);
            EACH_STAGE_ROW(r) x[r] = to_floats((ints)((bits)load(word_at(sums[r], c)) - offset));
            EACH_STAGE_ROW(r) x[r] = x[r] * load(b.scales + c) + load(b.biases + c);
            EACH_STAGE_ROW(r) x[r] = in_steps(x[r], n.first);
            if (addend != TW_F32) {
                EACH_STAGE_ROW(r)
                y[r] = to_floats((ints)load_as_words(others[r] + c, addend) - n.addend_zero);
                EACH_STAGE_ROW(r) x[r] = round_to_even(x[r]) * n.scale + y[r] * n.addend_scale;
                EACH_STAGE_ROW(r) x[r] = in_steps(x[r], n.second);
            }
            EACH_STAGE_ROW(r)
            store_words_as(to[r] + c, (floats)(nearest_integers(x[r]) + zero), TW_U8);
        }
    }
}

static void run_output_stage(const tw_output_block *block, const tw_output_numbers *numbers) {
    if (!block->addend.data)
        requantise_rows(block, *numbers, TW_F32);
    else if (numbers->addend_is_signed)
        requantise_rows(block, *numbers, TW_I8);
    else
        requantise_rows(block, *numbers, TW_U8);
}

#endif
