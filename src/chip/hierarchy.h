/* The defaults and the checks of the keys that say what a chip's memories hold and feed. */
#ifndef TW_CHIP_HIERARCHY_H
#define TW_CHIP_HIERARCHY_H

#include "chip/chip.h"

double tw_default_scratchpad_operands(const tw_chip *chip);
double tw_default_shared_reads(const tw_chip *chip);
/* Of a memory on the chip. */
double tw_default_bandwidth(const tw_chip *chip, int memory);

/* As a family's `finish`. */
tw_status tw_check_hierarchy(const tw_chip *chip, const char **key, tw_error *err);

#endif
