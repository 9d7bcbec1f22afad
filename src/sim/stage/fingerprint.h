/* Hashes that are equal for cores, or stages, that take the same time. */
#ifndef TW_SIM_STAGE_FINGERPRINT_H
#define TW_SIM_STAGE_FINGERPRINT_H

#include "sim/stage/decode.h"

/* Equal for cores of one stage that behave alike, given that they get the same signals and that
 * the chip is no mesh, on which no two cores have the same routes. */
uint64_t tw_core_fingerprint(const tw_decoded_stage *decoded, int core);

/* Equal for stages whose timing on one chip is the same. tests/sim/test_fingerprint.c fails when
 * the tile program gains a field, until it is said there whether time depends on it. */
uint64_t tw_stage_fingerprint(const tw_decoded_stage *decoded);

#endif
