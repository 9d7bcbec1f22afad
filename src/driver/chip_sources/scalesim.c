/* A SCALE-Sim configuration as CHIP. */
#include "compat/scalesim/physical.h"
#include "driver/plugins.h"

static bool claims(tw_arena *scratch, const char *source) {
    (void)scratch;
    return tw_ends_with(source, ".cfg");
}

static tw_status read_chip(tw_arena *arena, const char *source, const tw_strings *settings,
                           tw_chip *chip, tw_strings *notes, tw_error *err) {
    tw_ss_config config;
    TW_TRY(tw_ss_read_config(arena, source, TW_SS_FOR_CHIP, &config, notes, err));
    return tw_chip_parse(arena, source, tw_ss_chip_text(arena, &config, notes), settings->items,
                         settings->count, chip, err);
}

const tw_chip_source tw_chip_source_scalesim = {.claims = claims, .read = read_chip};
