/* The vTPU as a target of the tape. A launch's `lowered` is its tw_vtpu_code. */
#ifndef TW_TARGETS_VTPU_TARGET_H
#define TW_TARGETS_VTPU_TARGET_H

#include "host/target.h"
#include "targets/vtpu/code.h"

extern const tw_target tw_vtpu_target;

const char *tw_vtpu_refusal(const tw_graph *graph, tw_id id, const tw_chip *chip);

/* Sets the launch's tile program and its code. */
tw_status tw_vtpu_compile(tw_arena *arena, tw_launch *launch, const tw_map_options *options,
                          tw_error *err);

tw_status tw_vtpu_time_code(tw_arena *arena, const tw_chip *chip, const tw_vtpu_code *code,
                            bool timeline, tw_result *result, tw_error *err);

#endif
