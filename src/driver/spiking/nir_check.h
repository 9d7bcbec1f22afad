/* How far N1's integers take a NIR graph from floating point. */
#ifndef TW_DRIVER_SPIKING_NIR_CHECK_H
#define TW_DRIVER_SPIKING_NIR_CHECK_H

#include "driver/request.h"
#include "snn/nir/lower.h"

tw_status tw_check_nir(const tw_request *request, const tw_nir_lowered *lowered,
                       const tw_n1_program *program, tw_report *report, tw_error *err);

#endif
