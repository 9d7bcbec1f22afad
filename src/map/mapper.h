/* The steps of tw_map, and the state that they share. */
#ifndef TW_MAP_MAPPER_H
#define TW_MAP_MAPPER_H

#include "base/table.h"
#include "map/emit/fetch.h"
#include "map/rules.h"
#include "map/search/search.h"

#define TW_VALUE_ALIGNMENT 64

/* What is known of one kind of group under one allowance. Identical layers share it. */
typedef struct {
    tw_group group; /* a copy, with its operands where they were at the time */
    tw_findings found;
    int64_t room;
    bool is_polished;
    int best;       /* among the candidates */
    int64_t cycles; /* as simulated, or 0 until then */
} tw_choice;

typedef struct {
    tw_group group;
    int64_t base; /* scratchpad below this holds values; the rest is the stage's */
    tw_choice *choice;
    tw_memory fetched_to; /* where earlier stages put its constants; TW_DRAM if they do not */
    bool misses_pinned_fetch;
    tw_fetch_pieces pieces; /* that it fetches for later stages */
} tw_planned_stage;

typedef struct {
    tw_table searched, copies; /* by fingerprint, and those that were cut from them */
    tw_text signature;         /* the latest, whose room is used again */
    TW_LIST(tw_choice *) all;
} tw_choices;

/* One plan for the model. Rival plans are forks, which share the arena and the choices. */
typedef struct {
    tw_arena *arena; /* dies with the call */
    const tw_graph *graph;
    const tw_chip *chip;
    const tw_map_options *options;
    tw_compiler_rules rules;
    int64_t cores;       /* that the plan may use */
    int64_t sub_batches; /* the stages run once for each, and the cycles are those of one */
    tw_values values;
    TW_LIST(tw_planned_stage) stages;
    double cycles, estimated_cycles; /* once the stages are planned; infinite if that failed */
    int64_t needed_bytes;            /* of scratchpad, if it failed for want of them */
    tw_choices *choices;
} tw_mapper;

/* rivals.c */
/* A copy whose values, stages and works can change without touching the original's. */
tw_mapper tw_fork(const tw_mapper *mapper);
/* Plans the rival's stages, and puts it in the place of `best` if it fits and is better. */
tw_status tw_challenge(tw_mapper *best, tw_mapper *rival, tw_error *err);
/* TW_OK if the failure only puts a candidate out; otherwise it is passed on in `err`. */
tw_status tw_unless_fatal(tw_status status, const tw_error *own, tw_error *err);
/* Forms and plans the stages of the fusion policy. Under `max` those of the others compete. */
tw_status tw_plan_policies(tw_mapper *mapper, tw_error *err);

/* strategy.c: places the values afresh and schedules the stages, whatever was planned before. The
 * cycles stay infinite if they would be well above `give_up`. */
tw_status tw_plan_stages(tw_mapper *mapper, double give_up, tw_error *err);
/* Of settled stages: their cycles, with a little more for their traffic, which so decides ties. */
double tw_merit_of_stages(const tw_planned_stage *stages, int count);
bool tw_is_worth_polishing(const tw_mapper *mapper, const tw_choice *choice);

/* fetch.c: makes the stages of a finished plan fetch for later ones, where that is faster. */
tw_status tw_plan_fetches(tw_mapper *mapper, tw_error *err);

/* batch.c */
/* Leaves the works and the temporaries one sub-batch. */
tw_status tw_cut_batch(tw_mapper *mapper, tw_map_work *works, int count, tw_error *err);
/* The next number of them that may beat a finished plan, or 0. */
int64_t tw_more_sub_batches(const tw_mapper *plan);

/* bounds.c */
int64_t tw_touched_elements(const tw_map_work *work, const tw_work_operand *operand);
double tw_least_moving(const tw_chip *chip, const tw_group *group); /* from where operands are */
double tw_least_computing(const tw_group *group);                   /* on one core */

/* room.c */
int64_t tw_usable_scratchpad(const tw_chip *chip);
/* The least scratchpad.size in which the group may use that many bytes. */
int64_t tw_scratchpad_needed(const tw_chip *chip, const tw_group *group, int64_t bytes);
int64_t tw_room_beside(const tw_chip *chip, const tw_group *group, int64_t taken);
/* Adds to `loss`, unless it is NULL, the cycles that the whole scratchpad would save. */
tw_choice *tw_choice_within(tw_mapper *mapper, const tw_group *group, int64_t room, double *loss);
tw_status tw_polish_within(tw_mapper *mapper, tw_choice **choice, int64_t room, tw_error *err);

/* merge.c: once the stages are planned, joins those that are faster as one. */
tw_status tw_merge_stages(tw_mapper *mapper, tw_error *err);

/* form.c: which works make up each stage. */
int64_t tw_longest_row(const tw_chip *chip);
tw_status tw_form_stages(tw_mapper *mapper, tw_error *err);

/* convolution.c: appends the works that do a nest. Only a convolution may have several. */
void tw_add_works(tw_mapper *mapper, const tw_nest *nest, tw_map_works *works);

/* padding.c: appends a convolution, between the copies that pad its narrow tensors. */
void tw_add_padded(tw_mapper *mapper, tw_map_work work, tw_map_works *works);

/* ports.c: puts the model's smallest inputs and outputs on chip, as far as the rules allow. */
void tw_keep_ports(tw_mapper *mapper);

/* values.c */
void tw_list_values(tw_mapper *mapper);
int tw_value_home(const tw_mapper *mapper, int value); /* the one that has the buffer */
/* Drops the copies that scatters need not make, and settles each operand's element type. Returns
 * how many works are left. */
int tw_settle_values(tw_mapper *mapper, tw_map_work *works, int count);

/* layout.c */
void tw_tile_value(const tw_mapper *mapper, tw_value *value, const tw_type *type);
/* In blocks over that grid, unless shards of whole rows or columns are much smaller. */
void tw_shard_value(tw_value *value, int64_t grid_x, int64_t grid_y);
/* In whole columns or whole rows, over all cores. */
void tw_shard_in_lines(const tw_chip *chip, tw_value *value, bool of_columns);
tw_buffer tw_value_buffer(const tw_value *value, tw_memory memory); /* without a name */
void tw_describe_operand(tw_work_operand *operand, const tw_value *value);
/* Cuts a formula's innermost axis where the rows of its result end, so that blocks are tiles. */
void tw_follow_tiles(tw_map_work *work);
/* Of values that stay in the scratchpads. On a mesh they are sharded, and any core can reach them.
 */
tw_memory tw_resident_memory(const tw_chip *chip);

/* mesh_pins.c: whether a work's pins suit the chip, be it a mesh or not. */
tw_status tw_check_mesh_pins(const tw_mapper *mapper, const tw_map_work *work, tw_error *err);

/* pins.c */
tw_status tw_attach_pins(tw_mapper *mapper, tw_map_work *works, int count, tw_error *err);
tw_status tw_fix_pinned_values(tw_mapper *mapper, tw_error *err);

/* chosen.c: the text of a mapping file that describes the finished plan. */
const char *tw_chosen_mapping(tw_arena *arena, const tw_mapper *mapper);

/* group_pins.c: links the group that the pins of work `last` ask for, and marks its works. */
tw_status tw_link_pinned(tw_mapper *mapper, const tw_link_scope *scope, const tw_map_work *works,
                         int last, bool *is_taken, tw_group *group, tw_error *err);
tw_status tw_check_group_pins(const tw_mapper *mapper, const tw_group *group, tw_error *err);

/* choose.c */
/* One, if an operand is in the first core's scratchpad alone. */
int64_t tw_cores_for(const tw_mapper *mapper, const tw_group *group);
tw_choice *tw_choice_for(tw_mapper *mapper, const tw_group *group, tw_allowance allowance);
double tw_estimated_cycles(const tw_choice *choice); /* infinite if nothing fits */
tw_status tw_try_candidate(const tw_mapper *mapper, const tw_group *group,
                           const tw_candidate *candidate, double give_up, tw_trial_time *time,
                           tw_error *err);
tw_status tw_time_candidate(const tw_mapper *mapper, const tw_group *group,
                            const tw_candidate *candidate, double give_up, int64_t *cycles,
                            tw_error *err);

/* settle.c: times the shortlist with the simulator, once. */
tw_status tw_settle(tw_mapper *mapper, tw_choice *choice, tw_error *err);
/* That for each of a plan's stages, on several threads. */
tw_status tw_settle_stages(tw_mapper *mapper, const tw_planned_stage *stages, tw_error *err);

/* polish.c: improves a settled choice by timing the schedules next to its best ones. */
tw_status tw_polish(tw_mapper *mapper, tw_choice *choice, tw_error *err);

/* place.c: where each value lives. */
void tw_trace_lifetimes(tw_mapper *mapper);
int64_t tw_aligned_bytes(const tw_value *value); /* in its memory */
/* For each stage, the end of the values that are alive in that memory. */
const int64_t *tw_tops_in(tw_arena *arena, const tw_mapper *mapper, tw_memory memory);
/* How values stay in the scratchpads of a chip that is not a mesh. */
typedef enum {
    TW_KEEP_ON_FIRST_CORE,
    TW_KEEP_UNLESS_WIDE, /* likewise, but none that would hold a wide stage to one core */
    TW_KEEP_REPLICATED
} tw_keeping;
/* Keeps up to `budget` bytes of values in the scratchpad, and tells operands and stages. */
void tw_place_on_chip(tw_mapper *mapper, int64_t budget, tw_keeping keeping);
/* A snapshot of every value's memory and address. */
typedef struct tw_home tw_home;
const tw_home *tw_save_homes(tw_mapper *mapper);
void tw_restore_homes(tw_mapper *mapper, const tw_home *homes);
/* Once every stage is scheduled. */
void tw_count_holders(tw_mapper *mapper);
int64_t tw_bytes_of_all_values(const tw_mapper *mapper); /* in DRAM, side by side */
tw_status tw_place_in_dram(tw_mapper *mapper, tw_error *err);

/* panels.c: once all else is planned. */
tw_status tw_plan_panels(tw_mapper *mapper, tw_error *err);

/* assemble.c */
tw_program *tw_assemble_program(tw_arena *arena, tw_mapper *mapper);
tw_status tw_time_with_pieces(const tw_mapper *mapper, const tw_planned_stage *stage,
                              int64_t *cycles, tw_error *err);

/* What the mapper minimises, and calls cycles. */
static inline int64_t tw_priced_cycles(const tw_mapper *mapper, const tw_trial_time *time) {
    double price = fmin(time->joules * mapper->options->cycles_per_joule, 0x1p60);
    return tw_add_sat(time->cycles, (int64_t)price);
}

static inline const char *tw_layer_name(const tw_mapper *mapper, const tw_map_work *work) {
    return mapper->graph->layers.items[work->layer].name;
}

static inline tw_candidate *tw_best_of(const tw_choice *choice) {
    return &choice->found.candidates.items[choice->best];
}

static inline int64_t tw_cores_of(const tw_choice *choice) {
    return tw_best_of(choice)->cores;
}

static inline bool tw_can_replicate(const tw_mapper *mapper, const tw_value *value) {
    return !mapper->options->cores_are_apart && !value->is_scattered_into;
}

#endif
