/* Timing a request's model again with other settings. */
#ifndef TW_DRIVER_STEPS_TRIALS_H
#define TW_DRIVER_STEPS_TRIALS_H

#include "driver/request.h"
#include "explore/trial.h"

/* The request must outlive it. */
tw_model_timer tw_timer_of(const tw_request *request);

#endif
