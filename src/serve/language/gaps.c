#include "serve/language/gaps.h"

#include <math.h>

enum { BINS_AN_OCTAVE = 1024, OCTAVES = 64, BINS = BINS_AN_OCTAVE * OCTAVES };

struct tw_gap_bin {
    int64_t count;
    double longest;
};

tw_gaps tw_gaps_create(tw_arena *arena) {
    return (tw_gaps){.bins = TW_NEW(arena, struct tw_gap_bin, BINS)};
}

void tw_gaps_add(tw_gaps *gaps, double seconds, int64_t times) {
    if (!times)
        return;
    int octave;
    double fraction = frexp(fmin(fmax(seconds, 0x1p-32), 0x1p30), &octave);
    struct tw_gap_bin *bin = &gaps->bins[(octave + OCTAVES / 2) * BINS_AN_OCTAVE +
                                         (int)((2 * fraction - 1) * BINS_AN_OCTAVE)];
    bin->count += times;
    bin->longest = fmax(bin->longest, seconds);
    gaps->count += times;
    gaps->sum += seconds * (double)times;
}

double tw_gaps_percentile(const tw_gaps *gaps, double percent) {
    int64_t rank = (int64_t)ceil(percent * (double)gaps->count / 100);
    for (int i = 0; i < BINS; i++) {
        rank -= gaps->bins[i].count;
        if (rank <= 0 && gaps->bins[i].count)
            return gaps->bins[i].longest;
    }
    return 0;
}
