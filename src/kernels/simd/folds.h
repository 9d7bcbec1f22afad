/* Reductions of f32: along rows, and across the taps of a window. */
#ifndef TW_KERNELS_SIMD_FOLDS_H
#define TW_KERNELS_SIMD_FOLDS_H

#include "kernels/simd/maps.h"

/* Exchanges each lane with the one whose number differs in the bit `distance`. */
INLINE floats swap_lanes(floats x, int distance) {
    floats swapped = x;
    UNROLLED EACH_LANE(i) swapped[i] = x[i ^ distance];
    return swapped;
}

INLINE void fold(tw_plane_size area, const tw_plane *to, const tw_plane *from, float identity,
                 vector_function *combine) {
    enum { CHAINS = 4 }; /* independent, to hide the latency of `combine` */
    const floats none = splat(identity);
    for (int64_t r = 0; r < area.rows; r++) {
        const char *row = word_at(from->data, r * from->pitch);
        floats part[CHAINS] = {none, none, none, none};
        int64_t c = 0;
        for (; c + CHAINS * LANES <= area.columns; c += CHAINS * LANES) {
            UNROLLED for (int i = 0; i < CHAINS; i++) {
                part[i] = combine(load(word_at(row, c + i * LANES)), part[i], none);
            }
        }
        floats all =
            combine(combine(part[0], part[1], none), combine(part[2], part[3], none), none);
        for (; c + LANES <= area.columns; c += LANES)
            all = combine(load(word_at(row, c)), all, none);
        int rest = (int)(area.columns - c);
        if (rest)
            all = combine(choose(lane_numbers() < rest, load_some(word_at(row, c), rest), none),
                          all, none);
        UNROLLED for (int distance = LANES / 2; distance; distance /= 2) {
            all = combine(all, swap_lanes(all, distance), none);
        }
        char *total = word_at(to->data, r * to->pitch);
        store_some(total, combine(load_splat(total), all, none), 1);
    }
}

#define FOLD(name, identity)                                                                \
    static void fold_##name(tw_plane_size area, const tw_plane *to, const tw_plane *from) { \
        fold(area, to, from, identity, name##_of);                                          \
    }

FOLD(add, 0)
FOLD(mul, 1)
FOLD(max, -INFINITY)
FOLD(min, INFINITY)

/* `vectors` vectors at one place of the block, through all the taps. Only the last may be short. */
INLINE void reduce_place(char *out, const char *values, const char *weights, const tw_taps *taps,
                         int vectors, int rest, float identity, vector_function *combine) {
    floats totals[4];
    UNROLLED for (int v = 0; v < vectors; v++) totals[v] = splat(identity);
    for (int t = 0; t < taps->count; t++) {
        const char *x = word_at(values, taps->values[t]);
        const char *w = weights ? word_at(weights, taps->weights[t]) : x;
        UNROLLED for (int v = 0; v < vectors; v++) {
            floats value = rest ? load_some(x, rest) : load(x + v * VECTOR);
            floats weight = rest ? load_some(w, rest) : load(w + v * VECTOR);
            totals[v] =
                combine ? combine(value, totals[v], value) : multiply_add(value, weight, totals[v]);
        }
    }
    if (rest)
        store_some(out, totals[0], rest);
    else
        UNROLLED for (int v = 0; v < vectors; v++) store(out + v * VECTOR, totals[v]);
}

/* Without `combine`, sums the products with the weights. */
INLINE void reduce_taps(tw_plane_size area, const tw_plane *to, const tw_plane *args,
                        const tw_taps *taps, float identity, vector_function *combine) {
    for (int64_t r = 0; r < area.rows; r++) {
        for (int64_t c = 0; c < area.columns;) {
            char *out = word_at(to->data, r * to->pitch + c);
            const char *x = word_at(args[0].data, r * args[0].pitch + c);
            const char *w = combine ? NULL : word_at(args[1].data, r * args[1].pitch + c);
            int64_t left = area.columns - c;
            if (left >= 4 * LANES)
                reduce_place(out, x, w, taps, 4, 0, identity, combine);
            else if (left >= 2 * LANES)
                reduce_place(out, x, w, taps, 2, 0, identity, combine);
            else if (left >= LANES)
                reduce_place(out, x, w, taps, 1, 0, identity, combine);
            else
                reduce_place(out, x, w, taps, 1, (int)left, identity, combine);
            c += left >= 4 * LANES ? 4 * LANES : left >= 2 * LANES ? 2 * LANES : LANES;
        }
    }
}

#define TAPS(name, identity, combine)                                                     \
    static void taps_##name(tw_plane_size area, const tw_plane *to, const tw_plane *args, \
                            const tw_taps *taps) {                                        \
        reduce_taps(area, to, args, taps, identity, combine);                             \
    }

TAPS(add, 0, add_of)
TAPS(max, -INFINITY, max_of)
TAPS(weighted, 0, NULL)

#endif
