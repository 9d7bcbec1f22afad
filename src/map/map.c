/* The mapper's steps, and the one choice that spans the model: cores, or values kept on chip. */
#include "map/mapper.h"
#include "map/mapping.h"

#include "base/integer.h"

#include <math.h>

static void list_values(tw_mapper *mapper) {
    const tw_graph *graph = mapper->graph;
    for (tw_id id = 0; id < graph->nodes.count; id++) {
        const tw_node *node = tw_node_at(graph, id);
        bool overridden = mapper->options->overrides_dtype && tw_dtypes[node->type.dtype].is_float;
        tw_add_value(mapper->arena, &mapper->values,
                     overridden ? mapper->options->dtype : node->type.dtype,
                     tw_elements(&node->type));
        TW_LAST(mapper->values).node = id;
        TW_LAST(mapper->values).role = node->op == TW_OP_INPUT ? TW_BUFFER_INPUT
                                       : node->is_constant     ? TW_BUFFER_CONSTANT
                                                               : TW_BUFFER_TEMPORARY;
        TW_LAST(mapper->values).is_port = node->op == TW_OP_INPUT;
    }
    for (int i = 0; i < graph->outputs.count; i++) {
        tw_value *value = &mapper->values.items[graph->outputs.items[i].node];
        value->is_port = true;
        value->role = value->role == TW_BUFFER_TEMPORARY ? TW_BUFFER_OUTPUT : value->role;
    }
}

/* A value that stays in a scratchpad is on one core, so a strategy has cores or a budget. */
typedef struct {
    int64_t cores, budget;
    double cycles;
} strategy;

typedef TW_LIST(strategy) strategies;

static strategies list_strategies(tw_mapper *mapper) {
    static const double kept_shares[] = {0.75, 0.5};
    bool pins_grid = false, pins_residents = false;
    for (int i = 0; i < mapper->stages.count; i++) {
        const tw_pins *pins = mapper->stages.items[i].bundle.works->pins;
        pins_grid |= pins && pins->grid[0] * pins->grid[1] > 1;
    }
    for (int i = 0; i < mapper->values.count; i++)
        pins_residents |=
            mapper->values.items[i].fixed_by && mapper->values.items[i].memory == TW_SCRATCHPAD;
    strategies all = {0};
    if (!pins_residents || !pins_grid)
        TW_PUSH(mapper->arena, all, (strategy){.cores = pins_residents ? 1 : mapper->chip->cores});
    bool may_keep =
        mapper->options->fusion == TW_FUSION_MAX && !pins_grid && mapper->stages.count > 1;
    for (int i = 0; may_keep && i < TW_LENGTH(kept_shares); i++) {
        int64_t budget = (int64_t)(kept_shares[i] * (double)mapper->chip->scratchpad.size);
        TW_PUSH(mapper->arena, all, (strategy){.cores = 1, .budget = budget});
    }
    return all;
}

/* In eighths, so that layers of one shape usually get the same room, and one search. */
static int64_t room_of(const tw_mapper *mapper, const tw_planned_stage *stage) {
    int64_t size = mapper->chip->scratchpad.size, step = tw_max(size / 8, 1);
    int64_t rounded = size - tw_round_up(stage->base, step);
    return rounded > 0 ? rounded : size - stage->base;
}

/* Places the values and schedules each stage, until the estimate passes `give_up`. */
static double adopt(tw_mapper *mapper, const strategy *plan, double give_up) {
    tw_place_on_chip(mapper, plan->budget);
    double cycles = 0;
    for (int i = 0; i < mapper->stages.count; i++) {
        tw_planned_stage *stage = &mapper->stages.items[i];
        stage->choice = tw_choice_for(mapper, &stage->bundle,
                                      (tw_allowance){plan->cores, room_of(mapper, stage)});
        cycles += tw_estimated_cycles(stage->choice);
        if (cycles > give_up || isinf(cycles))
            return INFINITY;
    }
    return cycles;
}

static tw_status settle_all(tw_mapper *mapper, double *cycles, tw_error *err) {
    *cycles = 0;
    for (int i = 0; i < mapper->stages.count; i++) {
        tw_planned_stage *stage = &mapper->stages.items[i];
        TW_TRY(tw_settle(mapper, &stage->bundle, stage->choice, err));
        *cycles += (double)stage->choice->cycles;
    }
    return TW_OK;
}

static tw_status explain_shortage(tw_mapper *mapper, tw_error *err) {
    const tw_planned_stage *stage = mapper->stages.items;
    while (stage->choice->list.count)
        stage++;
    const tw_work *work = tw_main_work(&stage->bundle);
    int64_t needed = tw_add_sat(stage->choice->list.least_bytes, stage->base);
    tw_fail(err, TW_DOES_NOT_FIT, "layer '%s' needs %s of scratchpad%s, and scratchpad.size is %s",
            tw_layer_name(mapper, work), tw_bytes_text(mapper->arena, needed),
            work->pins || stage->base ? " as it is pinned" : " for its smallest blocks",
            tw_bytes_text(mapper->arena, mapper->chip->scratchpad.size));
    if (work->pins)
        tw_context(err, "%s:%d", work->pins->entry->path, work->pins->entry->line);
    return err->status;
}

static tw_status choose_strategy(tw_mapper *mapper, tw_error *err) {
    static const double WORTH_TIMING = 1.08;
    strategies all = list_strategies(mapper);
    if (!all.count)
        return tw_yaml_fail(
            mapper->options->mapping->pins.items->entry, err,
            "resident operands keep the model on one core, so no grid may be larger");
    double least = INFINITY;
    for (strategy *plan = all.items; plan < all.items + all.count; plan++) {
        plan->cycles = adopt(mapper, plan, WORTH_TIMING * least);
        least = fmin(least, plan->cycles);
    }
    if (isinf(least)) {
        adopt(mapper, all.items, INFINITY);
        return explain_shortage(mapper, err);
    }
    const strategy *best = NULL;
    for (strategy *plan = all.items; plan < all.items + all.count; plan++) {
        if (plan->cycles > WORTH_TIMING * least)
            continue;
        adopt(mapper, plan, INFINITY);
        TW_TRY(settle_all(mapper, &plan->cycles, err));
        best = !best || plan->cycles < best->cycles ? plan : best;
    }
    adopt(mapper, best, INFINITY);
    return TW_OK;
}

static tw_status plan_model(tw_mapper *mapper, tw_error *err) {
    list_values(mapper);
    TW_TRY(tw_form_stages(mapper, err));
    tw_trace_lifetimes(mapper);
    TW_TRY(tw_fix_pinned_values(mapper, err));
    /* Before any search, so that a model that is far too large is refused at once. */
    tw_place_on_chip(mapper, mapper->chip->scratchpad.size);
    TW_TRY(tw_place_in_dram(mapper, err));
    TW_TRY(choose_strategy(mapper, err));
    return tw_place_in_dram(mapper, err);
}

tw_status tw_map(tw_arena *arena, const tw_graph *graph, const tw_chip *chip,
                 const tw_map_options *options, tw_program **program, tw_error *err) {
    tw_mapper mapper = {
        .arena = tw_arena_create(arena), .graph = graph, .chip = chip, .options = options};
    tw_status status = plan_model(&mapper, err);
    if (status == TW_OK) {
        *program = tw_assemble_program(arena, &mapper);
        if (options->chosen_mapping)
            *options->chosen_mapping = tw_chosen_mapping(arena, &mapper);
    }
    tw_arena_destroy(mapper.arena);
    return status;
}
