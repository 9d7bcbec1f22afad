/* The chip of a request. */
#include "driver/steps.h"

tw_status tw_load_chip(tw_request *request, const char *source, tw_error *err) {
    tw_chip *chip = TW_NEW(request->env.arena, tw_chip, 1);
    tw_strings settings = request->common.chip_keys;
    request->chip = chip;
    request->chip_notes = (tw_strings){0};
    for (const tw_chip_source *const *reader = tw_chip_sources; *reader; reader++)
        if ((*reader)->claims(request->env.arena, source))
            return (*reader)->read(request->env.arena, source, &settings, chip,
                                   &request->chip_notes, err);
    return tw_chip_read(request->env.arena, source, settings.items, settings.count, chip, err);
}

tw_status tw_require_chip(const tw_request *request, tw_error *err) {
    if (request->chip)
        return TW_OK;
    return tw_fail(err, TW_BAD_USAGE, "%s needs --chip; 'tilewright chips' lists the presets",
                   request->action);
}
