#include "compat/scalesim/resident.h"

/* A PE that runs over pixels takes every stride-th column of one channel, so for such PEs each
 * input row is stored by channel and then by the column's remainder. */
static int64_t phases(const tw_ss_shape *shape) {
    return tw_min(shape->stride, shape->filter_width);
}

static int64_t phase_bits(const tw_ss_shape *shape) {
    return tw_ceil_div(shape->width, shape->stride);
}

tw_ss_resident tw_ss_resident_create(tw_arena *arena, const tw_ss_demand *demand) {
    const tw_ss_shape *shape = &demand->folding->shape;
    int64_t row_bits = tw_max(shape->width, phases(shape) * phase_bits(shape));
    int64_t count = tw_ceil_div(shape->channels * shape->height * row_bits, 64);
    return (tw_ss_resident){demand, TW_NEW(arena, uint64_t, count),
                            TW_NEW(arena, int32_t, count + 1), 0};
}

void tw_ss_resident_clear(tw_ss_resident *resident) {
    for (int64_t i = 0; i < resident->used_count; i++)
        resident->bits[resident->used[i]] = 0;
    resident->used_count = 0;
}

static tw_ss_pe_words words_over_taps(const tw_ss_folding *f, int64_t pixel) {
    const tw_ss_shape *shape = &f->shape;
    int64_t y = pixel / f->out_width * shape->stride, x = pixel % f->out_width * shape->stride;
    return (tw_ss_pe_words){
        .first_bit = (y * shape->width + x) * shape->channels,
        .row_bits = shape->width * shape->channels,
        .row_length = shape->filter_width * shape->channels,
        .row_words = tw_min(shape->filter_width, shape->width - x) * shape->channels,
        .rows = shape->height - y,
        .sparse = shape->kept < shape->block ? shape : NULL,
    };
}

static tw_ss_pe_words words_over_pixels(const tw_ss_folding *f, int64_t depth) {
    const tw_ss_shape *shape = &f->shape;
    int64_t tap = tw_ss_tap(shape, depth), place = tap / shape->channels;
    int64_t y = place / shape->filter_width, x = place % shape->filter_width;
    int64_t row = tap % shape->channels * shape->height + y;
    return (tw_ss_pe_words){
        .first_bit =
            (row * phases(shape) + x % shape->stride) * phase_bits(shape) + x / shape->stride,
        .row_bits = shape->stride * phases(shape) * phase_bits(shape),
        .row_length = f->out_width,
        .row_words = tw_min(f->out_width, tw_ceil_div(shape->width - x, shape->stride)),
        .rows = tw_ceil_div(shape->height - y, shape->stride),
    };
}

tw_ss_pe_words tw_ss_pe_words_at(const tw_ss_demand *demand, int64_t across) {
    return demand->along == TW_SS_DEPTH ? words_over_taps(demand->folding, across)
                                        : words_over_pixels(demand->folding, across);
}

/* Consecutive bits, or blanks. */
typedef struct {
    int64_t bit, count;
} run;

static inline run run_at(const tw_ss_pe_words *pe, int64_t along, int64_t end) {
    int64_t most = end - along;
    if (pe->sparse) {
        most = tw_min(most, pe->sparse->kept - along % pe->sparse->kept);
        along = tw_ss_tap(pe->sparse, along);
    }
    int64_t row = along / pe->row_length, column = along % pe->row_length;
    if (row >= pe->rows || column >= pe->row_words)
        return (run){TW_SS_BLANK, tw_min(most, pe->row_length - column)};
    return (run){pe->first_bit + row * pe->row_bits + column, tw_min(most, pe->row_words - column)};
}

/* The bits from `bit` up to `end` that share its element. */
static inline uint64_t mask_of(int64_t bit, int64_t end) {
    return UINT64_MAX >> (64 - tw_min(end - bit, 64)) << (bit & 63);
}

int64_t tw_ss_resident_add(tw_ss_resident *resident, const tw_ss_pe_words *pe, int64_t along,
                           int64_t end) {
    int64_t added = 0;
    for (run r; along < end; along += r.count) {
        r = run_at(pe, along, end);
        for (int64_t bit = r.bit; r.bit != TW_SS_BLANK && bit < r.bit + r.count;
             bit = (bit | 63) + 1) {
            uint64_t *held = &resident->bits[bit >> 6], mask = mask_of(bit, r.bit + r.count);
            resident->used[resident->used_count] = (int32_t)(bit >> 6);
            resident->used_count += *held == 0;
            added += __builtin_popcountll(mask & ~*held);
            *held |= mask;
        }
    }
    return added;
}

int64_t tw_ss_resident_first_absent(const tw_ss_resident *resident, const tw_ss_pe_words *pe,
                                    int64_t along, int64_t end) {
    for (run r; along < end; along += r.count) {
        r = run_at(pe, along, end);
        for (int64_t bit = r.bit; r.bit != TW_SS_BLANK && bit < r.bit + r.count;
             bit = (bit | 63) + 1) {
            uint64_t absent = mask_of(bit, r.bit + r.count) & ~resident->bits[bit >> 6];
            if (absent)
                return along + (bit & ~63) + __builtin_ctzll(absent) - r.bit;
        }
    }
    return end;
}
