/* The layers of a tape that run on the host. */
#ifndef TW_REPORT_HOST_LAYERS_H
#define TW_REPORT_HOST_LAYERS_H

#include "host/tape.h"
#include "report/report.h"

/* Copies their names into the report. */
void tw_list_host_layers(const tw_tape *tape, tw_report *report);

#endif
