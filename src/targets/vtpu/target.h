/* The vTPU as a target of the tape. A launch's `lowered` is its tw_vtpu_code. */
#ifndef TW_TARGETS_VTPU_TARGET_H
#define TW_TARGETS_VTPU_TARGET_H

#include "tape/target.h"

extern const tw_target tw_vtpu_target;

const char *tw_vtpu_refusal(const tw_graph *graph, tw_id id, const tw_chip *chip);

#endif
