/* A systolic chip made from a TOGSim configuration, which it names for what only TOGs need. */
#include "chip/family.h"

static const tw_chip_key keys[] = {{"togsim.configuration", TW_KEY_TEXT, .in_details = true}};

const tw_chip_family tw_family_togsim = {.name = "togsim",
                                         .details_size = sizeof(const char *),
                                         .keys = keys,
                                         .key_count = TW_LENGTH(keys)};
