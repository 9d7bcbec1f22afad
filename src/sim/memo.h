/* What a mapper has worked out for a chip, kept with its trials for the next graph. */
#ifndef TW_SIM_MEMO_H
#define TW_SIM_MEMO_H

#include "sim/trial.h"

/* The bytes that were kept under that fingerprint, or NULL. */
const void *tw_recall(const tw_trials *trials, uint64_t fingerprint);

/* Room for them, which lasts as long as the trials. */
void *tw_memorise(tw_trials *trials, uint64_t fingerprint, int64_t bytes);

#endif
