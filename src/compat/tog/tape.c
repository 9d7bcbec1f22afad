#include "compat/tog/tape.h"

tw_status tw_tog_lower_tape(tw_arena *arena, const char *model, const tw_tape *tape,
                            const tw_tog_lowering *how, tw_tog_steps *steps, tw_error *err) {
    const tw_tape_summary *summary = tw_tape_summarise(tape);
    *steps = (tw_tog_steps){0};
    for (int i = 0; i < summary->launches.count; i++) {
        const tw_launch *launch = &summary->launches.items[i];
        if (tw_tog_lower(arena, launch->program, how, steps, err))
            return tw_context(err, "%s", model);
        if (launch->runs > 1)
            TW_PUSH(arena, *how->warnings,
                    tw_format(arena, "%s: the kernels have one trip of the loop '%s'", model,
                              launch->graph->name));
    }
    if (!steps->count)
        return tw_fail(err, TW_UNSUPPORTED, "%s: no layer runs on %s, so there is no kernel", model,
                       how->chip->name);
    if (summary->host_layers.count)
        TW_PUSH(arena, *how->warnings,
                tw_format(arena,
                          "%s: the kernels leave out the layers that run on the host (%d), and "
                          "their transfers",
                          model, summary->host_layers.count));
    return TW_OK;
}
