/* What the emitter refuses from a program's text alone. */
#ifndef TW_TARGETS_TENSIX_METALIUM_COVERAGE_H
#define TW_TARGETS_TENSIX_METALIUM_COVERAGE_H

#include "tile/program.h"

tw_status tw_check_stage_covered(const tw_program *program, const tw_statements *body,
                                 tw_error *err);
tw_status tw_check_buffer_covered(const tw_buffer *buffer, tw_error *err);

#endif
