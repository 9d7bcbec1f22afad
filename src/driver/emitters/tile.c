#include "driver/steps.h"
#include "tile/text.h"

static tw_status emit(const tw_request *request, const tw_tape *tape, tw_report *report,
                      tw_error *err) {
    const tw_tape_summary *summary = tw_tape_summarise(tape);
    int count = summary->launches.count;
    if (count == 0)
        return tw_fail(err, TW_UNSUPPORTED, "%s: no layer runs on %s, so there is no tile program",
                       request->model, request->chip->name);
    for (int i = 0; i < count; i++) {
        tw_text text = {.arena = request->env.arena};
        tw_program_print(&text, summary->launches.items[i].program);
        const char *name =
            count == 1 ? "program.tile" : tw_format(text.arena, "program_%d.tile", i);
        TW_TRY(tw_write_out(&request->env, name, text.bytes, text.length, err));
    }
    tw_report_add(report, tw_figure_integer("launches", "launches", "", count));
    return TW_OK;
}

const tw_emitter tw_emitter_tile = {.name = "tile", .needs_chip = true, .emit = emit};
