/* How far N1's integers take a NIR graph from floating point. */
#ifndef TW_SNN_ACTIONS_NIR_CHECK_H
#define TW_SNN_ACTIONS_NIR_CHECK_H

#include "base/env.h"
#include "report/report.h"
#include "snn/nir/lower.h"

/* Judges each layer given the chip's own spikes or, with a `tolerance` that is not negative, the
 * drift at the outputs. */
tw_status tw_check_nir(const tw_env *env, const tw_nir_lowered *lowered,
                       const tw_n1_program *program, double tolerance, tw_report *report,
                       tw_error *err);

#endif
