/* The words of an irregular ifmap that are on chip, as a bitmap. Words are numbered so that
 * one PE's successive words are neighbours in the bitmap, and are added and tested 64 at a time. */
#ifndef TW_COMPAT_SCALESIM_RESIDENT_H
#define TW_COMPAT_SCALESIM_RESIDENT_H

#include "compat/scalesim/demand.h"

typedef struct {
    const tw_ss_demand *demand;
    uint64_t *bits;
    int32_t *used; /* the elements of `bits` that are not zero */
    int64_t used_count;
} tw_ss_resident;

/* A PE meets the input as rows of `row_length` words, of which the first `row_words` of the first
 * `rows` are not blank. */
typedef struct {
    int64_t first_bit, row_bits, row_length, row_words, rows;
    const tw_ss_shape *sparse; /* set when the PE skips words */
} tw_ss_pe_words;

tw_ss_resident tw_ss_resident_create(tw_arena *arena, const tw_ss_demand *demand);
void tw_ss_resident_clear(tw_ss_resident *resident);

tw_ss_pe_words tw_ss_pe_words_at(const tw_ss_demand *demand, int64_t across);

/* Adds a PE's words from `along` up to `end`, and returns how many were new. */
int64_t tw_ss_resident_add(tw_ss_resident *resident, const tw_ss_pe_words *pe, int64_t along,
                           int64_t end);
/* The first of those words that is neither resident nor blank, or `end`. */
int64_t tw_ss_resident_first_absent(const tw_ss_resident *resident, const tw_ss_pe_words *pe,
                                    int64_t along, int64_t end);

#endif
