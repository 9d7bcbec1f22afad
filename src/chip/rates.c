/* How many products of each type a cell does in a cycle. */
#include "chip/keys.h"

/* A cell takes several elements of a narrower type at once, and a wider one piece by piece. */
static double default_rate(const tw_chip *chip, int dtype) {
    int64_t own = tw_dtypes[chip->matrix.input].bits, wanted = tw_dtypes[dtype].bits;
    int64_t pieces = tw_ceil_div(wanted, own);
    return (double)tw_max(1, tw_min(own / wanted, chip->matrix.packing)) /
           (double)(pieces * pieces);
}

double tw_cell_rate(const tw_chip *chip, tw_dtype precision) {
    return chip->rates[precision] > 0 ? chip->rates[precision] : default_rate(chip, precision);
}

void tw_add_rate_keys(tw_arena *arena, tw_chip_keys *keys) {
    for (int dtype = 0; dtype < TW_DTYPE_COUNT; dtype++) {
        tw_chip_key key = {tw_format(arena, "rates.%s", tw_dtypes[dtype].name),
                           TW_KEY_NUMBER,
                           .offset = offsetof(tw_chip, rates) + (size_t)dtype * sizeof(double),
                           TW_WITHIN(1.0 / 1024, 1024),
                           .follow_row = default_rate,
                           .row = dtype};
        if (dtype != TW_BOOL)
            TW_PUSH(arena, *keys, TW_CLONE(arena, &key, 1));
    }
}
