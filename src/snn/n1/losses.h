/* Where the chip computes something other than a network means. The hardware tells no one; the
 * simulated chip counts. */
#ifndef TW_SNN_N1_LOSSES_H
#define TW_SNN_N1_LOSSES_H

#include "base/text.h"
#include "chip/chip.h"

typedef enum {
    TW_N1_LOST_SPIKE,
    TW_N1_LOST_DELAY,
    TW_N1_LOST_ROUTE,
    TW_N1_LOST_INPUT,
    TW_N1_LOST_AMOUNT, /* from here on, no placement helps */
    TW_N1_LOST_SUM,
    TW_N1_LOST_POTENTIATION,
    TW_N1_LOST_REGISTER,
    TW_N1_LOSS_KINDS
} tw_n1_loss_kind;

typedef struct {
    tw_n1_loss_kind kind;
    int core, neuron;
    int64_t step;
} tw_n1_loss;

typedef struct {
    bool any;
    tw_n1_loss first;
    int64_t counts[TW_N1_LOSS_KINDS];
} tw_n1_losses;

/* "spikes_lost" */
const char *tw_n1_loss_key(tw_n1_loss_kind kind);

/* The step, what befell the neuron, which is called `name`, and the limit. */
const char *tw_n1_loss_text(tw_arena *arena, const tw_chip *chip, const tw_n1_loss *loss,
                            const char *name);

#endif
