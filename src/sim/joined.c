#include "sim/joined.h"

#include "sim/merge.h"

/* Whatever rounding leaves stays in `rest`, so the rows still sum to the total. */
static tw_tally take_share(tw_tally *rest, int64_t macs) {
    double share = macs > 0 ? (double)macs / (double)rest->macs : 0;
    tw_tally part = tw_tally_scaled(rest, share, share),
             less = tw_tally_scaled(rest, -share, -share);
    part.macs = macs;
    less.macs = -macs;
    part.energy_joules = share * rest->energy_joules;
    less.energy_joules = -part.energy_joules;
    tw_tally_add(rest, &less);
    return part;
}

void tw_split_joined_layers(tw_result *result, const tw_program *program) {
    const tw_layer_result *whole = result->layers.items;
    int *rows = TW_NEW(result->arena, int, program->layers.count);
    result->layers.items = NULL;
    result->layers.count = result->layers.capacity = 0;
    for (int i = 0; i < program->layers.count; i++) {
        const tw_program_layer *layer = &program->layers.items[i];
        rows[i] = result->layers.count;
        TW_PUSH(result->arena, result->layers, whole[i]);
        for (int j = 0; j < layer->joined.count; j++) {
            const tw_joined_layer *joined = &layer->joined.items[j];
            tw_layer_result row = whole[i];
            row.name = joined->name;
            row.kind = joined->kind;
            row.tally = take_share(&result->layers.items[rows[i]].tally, joined->macs);
            TW_PUSH(result->arena, result->layers, row);
        }
    }
    for (int i = 0; i < result->timeline.count; i++)
        result->timeline.items[i].layer = rows[result->timeline.items[i].layer];
}
