#include "sim/stage/timeline.h"

static int track_of(tw_result *result, int *tracks, int core, tw_stream stream) {
    int *known = &tracks[core * TW_STREAM_COUNT + (int)stream];
    if (!*known) {
        TW_PUSH(result->arena, result->tracks,
                tw_format(result->arena, "core %d %s", core, tw_stream_names[stream]));
        *known = result->tracks.count;
    }
    return *known - 1;
}

void tw_add_to_timeline(tw_result *result, int *tracks, const tw_stage_run *run, int64_t start) {
    static const char *const labels[TW_UNITS] = {"matmul", "vector", "DRAM copy", "copy"};
    tw_arena *scratch = run->decoded->arena;
    tw_ints *members = TW_NEW(scratch, tw_ints, run->core_count);
    for (int core = 0; core < run->decoded->cores; core++)
        TW_PUSH(scratch, members[run->representatives[core]], core);
    for (int i = 0; i < run->timeline.count; i++) {
        const tw_work_interval *span = &run->timeline.items[i];
        const tw_ints *cores = &members[span->core];
        int64_t first = tw_cycles_of(span->start);
        for (int j = 0; j < cores->count && result->timeline.count < TW_MOST_ACTIVITIES; j++) {
            tw_activity activity = {.track =
                                        track_of(result, tracks, cores->items[j], span->stream),
                                    .layer = run->decoded->stage->layer,
                                    .start = start + first,
                                    .cycles = tw_cycles_of(span->start + span->length) - first,
                                    .busy = span->busy,
                                    .label = span->jumped ? "steady state" : labels[span->unit]};
            TW_PUSH(result->arena, result->timeline, activity);
        }
    }
}

void tw_order_tracks(tw_arena *scratch, tw_result *result, const int *tracks, int64_t cores) {
    const char **names = TW_CLONE(scratch, result->tracks.items, result->tracks.count);
    int *places = TW_NEW(scratch, int, result->tracks.count), count = 0;
    for (int64_t i = 0; i < cores * TW_STREAM_COUNT; i++)
        if (tracks[i]) {
            places[tracks[i] - 1] = count;
            result->tracks.items[count++] = names[tracks[i] - 1];
        }
    for (int i = 0; i < result->timeline.count; i++)
        result->timeline.items[i].track = places[result->timeline.items[i].track];
}
