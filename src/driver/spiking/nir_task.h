/* A NIR file with its step and its inputs, from the options. */
#ifndef TW_DRIVER_SPIKING_NIR_TASK_H
#define TW_DRIVER_SPIKING_NIR_TASK_H

#include "driver/request.h"
#include "snn/nir/host.h"

/* An input that is not given is seeded, except that `run` needs --seed for that. */
tw_status tw_read_nir_task(const tw_request *request, tw_nir_task *task, tw_report *report,
                           tw_error *err);

#endif
