/* Simulating a sweep's points on every thread of every rank. */
#ifndef TW_DRIVER_SWEEP_WORK_H
#define TW_DRIVER_SWEEP_WORK_H

#include "driver/sweep/journal.h"
#include "driver/sweep/space.h"

/* On success, rank 0's journal has every point. */
tw_status tw_finish_sweep(const tw_request *request, const tw_sweep_space *space,
                          tw_journal *journal, tw_error *err);

#endif
