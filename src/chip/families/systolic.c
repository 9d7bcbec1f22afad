/* Cores with systolic arrays, a vector unit and a scratchpad: the common keys and no more. */
#include "chip/family.h"

const tw_chip_family tw_family_systolic = {.name = "systolic"};
