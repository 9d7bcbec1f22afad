/* The mapper: graph + chip -> tile program. */
#ifndef TW_MAP_MAP_H
#define TW_MAP_MAP_H

#include "chip/chip.h"
#include "graph/weight_rules.h"
#include "nest/nest.h"
#include "sim/trial.h"
#include "tile/program.h"

/* The pins of a mapping file. */
typedef struct tw_mapping tw_mapping;

tw_status tw_mapping_read(tw_arena *arena, const char *path, const tw_mapping **mapping,
                          tw_error *err);

typedef enum { TW_OBJECTIVE_TIME, TW_OBJECTIVE_ENERGY, TW_OBJECTIVE_EDP } tw_objective;

typedef struct {
    tw_fusion fusion;
    tw_objective objective;  /* which the host pursues by setting the price */
    double cycles_per_joule; /* a stage counts as longer by the energy of its work at this price */
    bool overrides_dtype;    /* stores floating-point tensors as `dtype` */
    tw_dtype dtype;
    tw_weight_rules weights;        /* the formats of the constants that products read */
    const tw_table *weight_formats; /* otherwise, if set: their formats, by the name of the layer */
    /* An input whose only use is to be scattered into, giving an output, becomes one STATE buffer
     * that is updated in place, as a KV cache is. It is stored as `state_dtype` if that is set. */
    bool keeps_state, overrides_state;
    tw_dtype state_dtype;
    /* Above 1, the graph is that of each of so many chips. Unless 0, `tensor_parts` of them are to
     * share its weights. */
    int64_t chips, tensor_parts;
    bool cores_are_apart;      /* no core can write to another's scratchpad */
    bool never_fetches;        /* no stage can load the constants of a later one */
    const tw_mapping *mapping; /* may be NULL */
    bool is_part; /* the graph is part of a model, so the mapping may name layers that it lacks */
    const tw_env *env; /* may be NULL: has threads for the trials, and is told of their progress */
    tw_trials *trials; /* may be NULL: what earlier maps for this chip have timed */
    /* If set, receives the schedule that was chosen, as the text of a mapping file. */
    const char **chosen_mapping;
} tw_map_options;

/* NULL if the chip can compute the node, and otherwise the reason why not. */
const char *tw_map_refusal(const tw_graph *graph, tw_id id, const tw_chip *chip);

/* The chip must be able to compute every node of the graph, which is already optimised. The
 * program's ports are the graph's, in order. It is not yet verified. */
tw_status tw_map(tw_arena *arena, const tw_graph *graph, const tw_chip *chip,
                 const tw_map_options *options, tw_program **program, tw_error *err);

#endif
