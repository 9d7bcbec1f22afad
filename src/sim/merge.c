#include "sim/merge.h"

#include "base/integer.h"

#include <math.h>

static int64_t scaled(int64_t count, double factor) {
    return llround(fmin((double)count * factor, 0x1p62));
}

tw_tally tw_tally_scaled(const tw_tally *tally, double time, double counts) {
    tw_tally result = {.bound_cycles = scaled(tally->bound_cycles, time),
                       .macs = scaled(tally->macs, counts),
                       .array_operations = scaled(tally->array_operations, counts),
                       .vector_operations = scaled(tally->vector_operations, counts),
                       .sent_bytes = scaled(tally->sent_bytes, counts),
                       .link_bytes = scaled(tally->link_bytes, counts)};
    for (tw_memory memory = 0; memory < TW_MEMORY_COUNT; memory++)
        for (tw_array_operand operand = 0; operand < TW_OPERAND_COUNT; operand++)
            for (int writes = 0; writes < 2; writes++)
                tw_count_traffic(&result, memory, operand, writes,
                                 scaled(tally->traffic[memory][operand][writes], counts));
    for (int cause = 0; cause < TW_CAUSE_COUNT; cause++) {
        result.cycles_by_cause[cause] = scaled(tally->cycles_by_cause[cause], time);
        result.cycles = tw_add_sat(result.cycles, result.cycles_by_cause[cause]);
    }
    return result;
}

static int intern(tw_arena *arena, tw_table *index, tw_strings *list, const char *text) {
    if (tw_table_get_name(index, text) < 0) {
        tw_table_put_name(arena, index, text, list->count);
        TW_PUSH(arena, *list, text);
    }
    return (int)tw_table_get_name(index, text);
}

int tw_merge_layer(tw_merger *merger, const tw_layer_result *layer) {
    tw_result *result = merger->result;
    if (tw_table_get_name(&merger->layers, layer->name) < 0) {
        tw_table_put_name(result->arena, &merger->layers, layer->name, result->layers.count);
        TW_PUSH(result->arena, result->layers,
                (tw_layer_result){.name = layer->name, .kind = layer->kind});
    }
    int index = (int)tw_table_get_name(&merger->layers, layer->name);
    tw_layer_result *sum = &result->layers.items[index];
    tw_tally_add(&sum->tally, &layer->tally);
    sum->cores = (int)tw_max(sum->cores, layer->cores);
    sum->scratchpad_in_use = tw_max(sum->scratchpad_in_use, layer->scratchpad_in_use);
    sum->on_host |= layer->on_host;
    return index;
}

int tw_merge_track(tw_merger *merger, const char *name) {
    return intern(merger->result->arena, &merger->tracks, &merger->result->tracks, name);
}

void tw_merge_note(tw_merger *merger, const char *note) {
    intern(merger->result->arena, &merger->notes, &merger->result->notes, note);
}

void tw_merge_timeline(tw_merger *merger, const tw_result *part, int64_t start) {
    tw_result *result = merger->result;
    int *tracks = TW_NEW(result->arena, int, part->tracks.count);
    for (int i = 0; i < part->tracks.count; i++)
        tracks[i] = tw_merge_track(merger, part->tracks.items[i]);
    for (int i = 0; i < part->timeline.count; i++) {
        tw_activity activity = part->timeline.items[i];
        tw_layer_result layer = part->layers.items[activity.layer];
        layer.tally = (tw_tally){0};
        activity.layer = tw_merge_layer(merger, &layer);
        activity.track = tracks[activity.track];
        activity.start = tw_add_sat(activity.start, start);
        TW_PUSH(result->arena, result->timeline, activity);
    }
}
