#include "report/timeline.h"

#include "base/integer.h"

#include <stdlib.h>

static int by_track_and_time(const void *left, const void *right) {
    const tw_activity *a = left, *b = right;
    if (a->track != b->track)
        return a->track - b->track;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return (a->cycles < b->cycles) - (a->cycles > b->cycles);
}

static void merge(tw_activity *into, const tw_activity *next) {
    double worked = into->busy * (double)into->cycles + next->busy * (double)next->cycles;
    if (next->cycles > into->cycles)
        into->layer = next->layer;
    into->cycles = tw_max(into->cycles, next->start + next->cycles - into->start);
    into->busy = into->cycles > 0 ? worked / (double)into->cycles : 0;
    into->label = "merged";
}

tw_activities tw_thin_timeline(tw_arena *arena, const tw_result *result, int most) {
    int count = result->timeline.count;
    if (count == 0)
        return (tw_activities){0};
    tw_activity *all = TW_CLONE(arena, result->timeline.items, count);
    qsort(all, (size_t)count, sizeof *all, by_track_and_time);
    if (count <= most)
        return (tw_activities){all, count, count};

    /* Any two neighbours that stay apart span more than a grain, which bounds their number. */
    int64_t grain = tw_ceil_div(tw_mul_sat(result->total.cycles, 2 * result->tracks.count), most);
    int kept = 0;
    for (int i = 1; i < count; i++) {
        if (all[i].track == all[kept].track &&
            all[i].start + all[i].cycles - all[kept].start <= grain)
            merge(&all[kept], &all[i]);
        else
            all[++kept] = all[i];
    }
    return (tw_activities){all, kept + 1, count};
}
