/* A NIR file with its step and its inputs, from the settings. */
#ifndef TW_SNN_ACTIONS_NIR_TASK_H
#define TW_SNN_ACTIONS_NIR_TASK_H

#include "snn/actions/actions.h"
#include "snn/nir/host.h"

tw_status tw_read_nir_task(const tw_env *env, const tw_snn_settings *settings, tw_nir_task *task,
                           tw_report *report, tw_error *err);

#endif
