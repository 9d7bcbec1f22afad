/* Judging each value that a chip stores, against the host's for the chip's own inputs. */
#ifndef TW_HOST_CHECK_JUDGE_H
#define TW_HOST_CHECK_JUDGE_H

#include "host/check/difference.h"
#include "host/tape.h"

/* What f32 work in another order may always differ by, as a share of a value's range. */
#define TW_LEAST_TOLERANCE 2e-4

typedef struct {
    const char *name, *kind; /* of the layer or the output, which has no kind */
    tw_dtype dtype;
    tw_difference difference;
    double allowed, allowed_rms; /* what rounding explains of the relative error, and of the rms */
    const char *fault;           /* NULL if it does; otherwise where to look, and for what */
} tw_verdict;

typedef TW_LIST(tw_verdict) tw_verdicts;

/* An observer of the tape's runs, which keeps in `layers` the worst verdict on each layer. */
const tw_launch_observer *tw_judge_create(tw_arena *arena, tw_cpu *cpu, const tw_tape *tape,
                                          bool exact_numerics, tw_verdicts *layers);

#endif
