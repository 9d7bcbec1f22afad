/* Cores that do the same and are signalled alike take the same time, so one stands for them all. */
#ifndef TW_SIM_STAGE_SYMMETRY_H
#define TW_SIM_STAGE_SYMMETRY_H

#include "sim/stage/decode.h"

/* What one kind's representative gets when all cores of a kind send a signal. */
typedef struct {
    int kind;
    int others;  /* the senders that reach it over the network */
    bool is_own; /* it signals itself too */
} tw_kind_signal;

typedef TW_LIST(tw_kind_signal) tw_kind_signals;

typedef struct {
    int *kinds;     /* by core */
    tw_ints firsts; /* by kind: its representative */
    /* By remote signal, then the sender's kind; NULL if every core is a kind of its own. */
    tw_kind_signals *deliveries;
} tw_core_kinds;

/* With `exact`, and on a mesh, where no two cores have the same routes, all cores differ. */
tw_core_kinds tw_kinds_of_cores(const tw_decoded_stage *decoded, bool exact);

#endif
