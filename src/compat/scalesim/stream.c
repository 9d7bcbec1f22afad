#include "compat/scalesim/stream.h"

#include "base/order.h"

#include <stdlib.h>

/* Those of one pixel of the ifmap, or of one filter. */
static void list_blanks(tw_arena *arena, tw_ss_stream *stream, int64_t index) {
    const tw_ss_demand *demand = stream->demand;
    bool depth_along = demand->along == TW_SS_DEPTH;
    for (int64_t depth = 0; depth < (depth_along ? demand->length : demand->breadth); depth++) {
        int64_t across = depth_along ? index : depth, along = depth_along ? depth : index;
        if (tw_ss_address(demand, across, along) == TW_SS_BLANK)
            TW_PUSH(arena, stream->blanks, tw_ss_slot_of(demand, across, along));
    }
}

tw_ss_stream tw_ss_stream_create(tw_arena *arena, const tw_ss_demand *demand) {
    const tw_ss_folding *f = demand->folding;
    int64_t whole = (demand->breadth - 1) / demand->pes, whole_rows = whole * demand->length;
    tw_ss_stream stream = {
        .demand = demand,
        .rows = whole_rows + demand->length,
        .blocks = {{.skew = demand->skew, .pes = demand->pes, .count = whole_rows},
                   {.first_step = whole_rows,
                    .skew = demand->skew,
                    .pes = demand->breadth - whole * demand->pes,
                    .count = demand->length}},
    };
    stream.slots = (stream.rows + demand->skew * demand->pes) * demand->pes;
    if (demand->irregular) { /* only the last column and row of windows can overhang */
        for (int64_t y = 1; y < f->out_height; y++)
            list_blanks(arena, &stream, y * f->out_width - 1);
        for (int64_t x = 1; x <= f->out_width; x++)
            list_blanks(arena, &stream, f->extent[TW_SS_PIXELS] - x);
    }
    if (demand->scattered && demand->operand == TW_SS_FILTER)
        for (int64_t filter = 0; filter < demand->breadth; filter++)
            list_blanks(arena, &stream, filter);
    if (stream.blanks.count)
        qsort(stream.blanks.items, (size_t)stream.blanks.count, sizeof(int64_t), tw_compare_int64s);
    stream.words = demand->breadth * demand->length - stream.blanks.count;
    return stream;
}

static int64_t blanks_before(const tw_ss_stream *stream, int64_t slot) {
    int low = 0;
    for (int high = stream->blanks.count; low < high;) {
        int middle = low + (high - low) / 2;
        if (stream->blanks.items[middle] < slot)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

int64_t tw_ss_rank_of(const tw_ss_stream *stream, int64_t slot) {
    int64_t line = slot / stream->demand->pes, pe = slot % stream->demand->pes;
    int64_t rank = -blanks_before(stream, slot);
    for (int i = 0; i < 2; i++) {
        tw_ss_patch earlier_pes = stream->blocks[i];
        earlier_pes.pes = tw_min(earlier_pes.pes, pe);
        rank += tw_ss_patch_words(&stream->blocks[i], line) +
                tw_ss_patch_words(&earlier_pes, line + 1) - tw_ss_patch_words(&earlier_pes, line);
    }
    return rank;
}

int64_t tw_ss_slot_with_rank(const tw_ss_stream *stream, int64_t rank) {
    if (rank >= stream->words)
        return stream->slots;
    int64_t low = rank;
    for (int64_t high = rank + stream->slots - stream->words; low < high;) {
        int64_t middle = (low + high) / 2;
        if (tw_ss_rank_of(stream, middle) < rank)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
