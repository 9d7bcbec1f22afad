/* A TOGSim configuration as CHIP. */
#include "compat/tog/config.h"
#include "driver/plugins.h"

static tw_status read_chip(tw_arena *arena, const char *source, const tw_strings *settings,
                           tw_chip *chip, tw_strings *notes, tw_error *err) {
    const char *yaml;
    TW_TRY(tw_tog_chip_text(arena, source, &yaml, notes, err));
    return tw_chip_parse(arena, source, yaml, settings->items, settings->count, chip, err);
}

const tw_chip_source tw_chip_source_tog = {.claims = tw_tog_is_config, .read = read_chip};
