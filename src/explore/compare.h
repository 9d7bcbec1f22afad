/* One model on several chips, side by side. */
#ifndef TW_EXPLORE_COMPARE_H
#define TW_EXPLORE_COMPARE_H

#include "explore/trial.h"

typedef struct {
    tw_strings chips; /* presets or files; speed-ups are against the first that can run the model */
    bool by_layer;
} tw_compare_settings;

/* `graph` is as the timer prepares it. */
tw_status tw_compare_chips(const tw_env *env, const tw_model_timer *timer,
                           const tw_compare_settings *settings, const tw_graph *graph,
                           tw_report *report, tw_error *err);

#endif
