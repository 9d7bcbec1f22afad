/* The spiking kinds write this themselves; the entry lists it in the help. */
#include "driver/plugins.h"

static tw_status emit(const tw_request *request, const tw_tape *tape, tw_report *report,
                      tw_error *err) {
    (void)tape, (void)report;
    return tw_fail(err, TW_UNSUPPORTED, "%s: --emit n1 is for spiking networks", request->model);
}

const tw_emitter tw_emitter_n1 = {.name = "n1", .needs_chip = true, .emit = emit};
