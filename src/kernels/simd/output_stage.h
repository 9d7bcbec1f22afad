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

/* TW_F32 stands for no addend. */
INLINE void requantise_rows(const tw_output_block *block, tw_output_numbers n, tw_dtype addend) {
    enum { ROWS_AHEAD = 4, LINE = 64 };
    const tw_output_block b = *block;
    int32_t zero = addend == TW_F32 ? n.first.zero : n.second.zero;
    for (int64_t r = 0; r < b.area.rows; r++) {
        const char *sums = word_at(b.sums, r * b.pitch);
        const char *other = addend == TW_F32 ? NULL : (char *)b.addend.data + b.addend.rows[r];
        char *to = (char *)b.to.data + b.to.rows[r];
        for (int64_t c = 0; r + ROWS_AHEAD < b.area.rows && c < b.area.columns; c += LINE) {
            __builtin_prefetch((char *)b.to.data + b.to.rows[r + ROWS_AHEAD] + c, 1);
            if (other)
                __builtin_prefetch((char *)b.addend.data + b.addend.rows[r + ROWS_AHEAD] + c);
        }
        for (int64_t c = 0; c < b.area.columns; c += LANES) {
            floats x = to_floats((ints)((bits)load(word_at(sums, c)) - (bits)load(b.offsets + c)));
            x = in_steps(x * load(b.scales + c) + load(b.biases + c), n.first);
            if (addend != TW_F32) {
                floats y = to_floats((ints)load_as_words(other + c, addend) - n.addend_zero);
                x = in_steps(round_to_even(x) * n.scale + y * n.addend_scale, n.second);
            }
            store_words_as(to + c, (floats)(nearest_integers(x) + zero), TW_U8);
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
