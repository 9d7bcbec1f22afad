#include "fuzz/fuzz.h"
#include "serve/language/requests.h"

static tw_status read_requests(tw_arena *arena, const tw_fuzz_input *input, tw_error *err) {
    tw_lm_requests requests;
    TW_TRY(tw_lm_read_requests(arena, input->path, 1e9, &requests, err));
    for (int i = 0; i < requests.count; i++) {
        const tw_lm_request *request = &requests.items[i];
        bool is_in_order = i ? request->arrival >= request[-1].arrival : request->arrival == 0;
        if (!is_in_order || request->prompt < 1 || request->output < 1)
            return tw_fail(err, TW_INTERNAL, "line %d is out of order or empty", request->line);
    }
    return TW_OK;
}

const tw_fuzz_target tw_fuzz_language_requests = {"requests.csv", read_requests};
