#include "driver/plugins.h"
#include "snn/n1/listing.h"

static bool claims(const tw_chip *chip) {
    return tw_n1_details_of(chip) != NULL;
}

static tw_status disassemble(const tw_request *request, tw_report *report, tw_error *err) {
    tw_bytes stream;
    TW_TRY(tw_n1_read_stream(request->env.arena, request->model, &stream, err));
    if (tw_n1_list(&report->text, stream, &(size_t){0}, SIZE_MAX, err) != TW_OK)
        return tw_context(err, "%s", request->model);
    return TW_OK;
}

const tw_backend tw_backend_n1 = {
    .claims = claims,
    .refusal = "this chip runs only spiking networks: a network .json or a .nir file",
    .disassemble = disassemble};
