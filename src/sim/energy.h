/* Energy, power and area, from a result's counts and the chip's `energy` and `area` keys. */
#ifndef TW_SIM_ENERGY_H
#define TW_SIM_ENERGY_H

#include "chip/chip.h"
#include "sim/result.h"

/* Sets the energy of each layer and of the total, and adds the figures and the table that explain
 * it. Call it once, when the tallies are complete. */
void tw_add_energy(tw_result *result, const tw_chip *chip);

/* In joules: all of a tally's but what the fixed power takes. */
double tw_work_energy(const tw_chip *chip, const tw_tally *tally);

#endif
