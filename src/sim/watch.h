/* Telling the user how far timing has got, once it has been slow. */
#ifndef TW_SIM_WATCH_H
#define TW_SIM_WATCH_H

#include "base/env.h"

typedef struct {
    const tw_env *env; /* NULL if nobody watches */
    double quiet_until;
    int64_t stage, stages; /* the first counts from 1 */
    const char *remark;
} tw_watch;

static inline tw_watch tw_start_watch(const tw_env *env, const char *remark) {
    const double quiet_seconds = 1.5;
    return (tw_watch){env, tw_seconds_now() + quiet_seconds, .stage = 1, .remark = remark};
}

/* Fails if the user asks to stop. */
static inline tw_status tw_tell_watch(const tw_watch *watch, tw_error *err) {
    if (!watch->env || tw_seconds_now() < watch->quiet_until)
        return TW_OK;
    return tw_tell_progress(watch->env, watch->stage, watch->stages, watch->remark, err);
}

#endif
