/* Energy and area at the chip's technology node. docs/energy.md gives the sources. */
#ifndef TW_CHIP_TECHNOLOGY_H
#define TW_CHIP_TECHNOLOGY_H

#include "chip/chip.h"

/* Of the whole chip, in square millimetres. */
typedef struct {
    double matrix, vector, memories[TW_MEMORY_COUNT], interfaces, other, total;
} tw_area;

tw_area tw_chip_area(const tw_chip *chip);

/* Whether an energy or area key's value is only our estimate: neither stated nor published. */
bool tw_is_estimate(const tw_chip *chip, const char *key);

/* The defaults of the `energy` and `area` keys. */
double tw_default_mac_energy(const tw_chip *chip);
double tw_default_vector_energy(const tw_chip *chip);
double tw_default_memory_energy(const tw_chip *chip, int memory); /* on the chip */
double tw_default_link_energy(const tw_chip *chip);
double tw_default_fixed_power(const tw_chip *chip);
double tw_default_mac_area(const tw_chip *chip);
double tw_default_alu_area(const tw_chip *chip);
double tw_default_register_area(const tw_chip *chip);
double tw_default_sram_area(const tw_chip *chip);
double tw_default_port_area(const tw_chip *chip);
double tw_default_link_area(const tw_chip *chip);
double tw_default_other_area(const tw_chip *chip);

#endif
