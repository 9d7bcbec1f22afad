#include "driver/steps.h"

static tw_status emit(const tw_request *request, const tw_tape *tape, tw_report *report,
                      tw_error *err) {
    const tw_tape_summary *summary = tw_tape_summarise(tape);
    tw_report_add(report, tw_figure_integer("arena_bytes", "arena", "B", summary->arena_bytes));
    tw_report_add(report, tw_figure_integer("peak_alive_bytes", "alive at once", "B",
                                            summary->peak_alive_bytes));
    tw_text listing = {.arena = request->env.arena}, state = {.arena = request->env.arena};
    tw_tape_print(&listing, tape);
    tw_tape_print_state(&state, tape);
    TW_TRY(tw_write_out(&request->env, "program.txt", listing.bytes, listing.length, err));
    return tw_write_out(&request->env, "state.csv", state.bytes, state.length, err);
}

const tw_emitter tw_emitter_tape = {.name = "tape", .emit = emit};
