/* What the spiking kinds of model share. Their settings are tw_snn_settings. */
#ifndef TW_DRIVER_STEPS_SPIKING_H
#define TW_DRIVER_STEPS_SPIKING_H

#include "driver/steps.h"
#include "snn/actions/actions.h"

extern const char *const tw_placement_names[];

/* clang-format off */
#define TW_PLACEMENT_OPTIONS                                                                       \
    {TW_OPTION("placement", "auto|reference|partition",                                            \
               "of neurons on cores (default: partition if the reference is not exact)"),          \
     TW_AS_CHOICE(tw_snn_settings, placement, tw_placement_names),                                 \
     .actions = "sim run check compile"},                                                          \
    {TW_OPTION("inexact", NULL, "accept what N1 does where no placement is exact"),                \
     TW_AS_FLAG(tw_snn_settings, is_inexact), .actions = "sim run check compile"}
/* clang-format on */

/* Completes the kind's settings from the request, and calls the action. */
tw_status tw_perform_spiking(tw_snn_action *action, const tw_request *request, tw_report *report,
                             tw_error *err);

/* Defines `name`, a tw_work that does so. */
#define TW_SPIKING_WORK(name, action)                                                    \
    static tw_status name(const tw_request *request, tw_report *report, tw_error *err) { \
        return tw_perform_spiking(action, request, report, err);                         \
    }

#endif
