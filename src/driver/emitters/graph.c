#include "driver/plugins.h"
#include "graph/text.h"

static tw_status emit(const tw_request *request, const tw_tape *tape, tw_report *report,
                      tw_error *err) {
    (void)report;
    tw_text text = {.arena = request->env.arena};
    tw_print_graph(&text, tw_tape_summarise(tape)->graph);
    return tw_write_out(&request->env, "model.graph", text.bytes, text.length, err);
}

const tw_emitter tw_emitter_graph = {.name = "graph", .emit = emit};
