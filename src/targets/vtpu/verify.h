/* The hardware's rules, which are stricter than the executor's. */
#ifndef TW_TARGETS_VTPU_VERIFY_H
#define TW_TARGETS_VTPU_VERIFY_H

#include "targets/vtpu/isa.h"

/* The design's executor has 16 MiB, but its hardware is built with this much by default. */
#define TW_VTPU_BUILT_HBM (1 << 20)

typedef struct {
    tw_strings breaches; /* the first few, each with its place */
    int breach_count;
    const char *unwritten; /* the first read of on-chip bytes that nothing has written, or NULL */
    int words, barriers;   /* up to the HALT */
    int64_t hbm_end;       /* of the highest access */
} tw_vtpu_verdict;

/* Checks up to the first HALT, or with `every_launch` to the last word. A broken rule goes in the
 * verdict, and only a fault is a failure. */
tw_status tw_vtpu_verify(tw_arena *arena, const tw_chip *chip, const tw_vtpu_program *program,
                         bool every_launch, tw_vtpu_verdict *verdict, tw_error *err);

/* NULL, or a remark that the hardware needs more HBM than it is built with by default. */
const char *tw_vtpu_hbm_remark(tw_arena *arena, const tw_vtpu_verdict *verdict);

#endif
