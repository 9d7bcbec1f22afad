/* From nests to stages. Fusion has joined all that could share a block; here a product whose
 * formula needs whole rows is kept, chained or parted, whichever the estimates favour. */
#include "map/group/chain.h"
#include "map/mapper.h"
#include "map/pins/mapping.h"

#include <math.h>

/* A row of each of a formula's operands, in f32, fits with room to spare. */
int64_t tw_longest_row(const tw_chip *chip) {
    return chip->scratchpad.size / (TW_MOST_OPERANDS * tw_dtypes[TW_F32].size);
}

static tw_formula storing_formula(tw_arena *arena, tw_dtype dtype, bool adds_partial) {
    tw_step steps[] = {{.kind = TW_STEP_LOAD, .dtype = dtype},
                       {.kind = TW_STEP_LOAD, .dtype = dtype, .operand = 1},
                       {.kind = TW_STEP_MAP, .dtype = dtype, .fn = TW_FN_ADD, .args = {0, 1}},
                       {.kind = TW_STEP_STORE, .dtype = dtype, .args = {adds_partial ? 2 : 0}}};
    if (!adds_partial)
        steps[1] = steps[3];
    int count = adds_partial ? 4 : 2;
    return (tw_formula){TW_CLONE(arena, steps, count), count, 1 + adds_partial, 1};
}

/* A product that stores its sums as they are, and the formula that reads them back. */
static tw_map_work *part_work(tw_mapper *mapper, const tw_map_work *work) {
    tw_map_work *product = TW_NEW(mapper->arena, tw_map_work, 2), *formula = product + 1;
    *product = tw_work_copy(mapper->arena, work);
    *formula = tw_work_copy(mapper->arena, work);
    formula->rank = formula->loop_rank = work->loop_rank - work->sides[TW_SIDE_K].count;

    tw_work_operand sums = {.use = TW_USE_OUTPUT, .dtype = work->accumulator};
    int64_t elements = 1;
    for (int axis = formula->rank - 1; axis >= 0; elements *= work->axes[axis--].extent) {
        sums.access.strides[axis] = elements;
        product->axes[axis].role = TW_AXIS_KEPT;
    }
    sums.value = tw_add_value(mapper->arena, &mapper->values, sums.dtype, elements);
    tw_value *value = &mapper->values.items[sums.value];
    int64_t columns = formula->rank ? work->axes[formula->rank - 1].extent : 1;
    tw_tile_value(mapper, value, &(tw_type){.rank = 2, .dims = {elements / columns, columns}});
    tw_describe_operand(&sums, value);
    product->operands[2] = sums;
    product->operand_count = 3;
    product->formula = storing_formula(mapper->arena, work->formula.steps[0].dtype, false);

    sums.use = TW_USE_INPUT;
    *++formula->operands = sums; /* in the place of b */
    formula->operand_count--;
    formula->kind = TW_NEST_FORMULA;
    formula->macs = 0;
    formula->pins = NULL;
    tw_work_analyse(product);
    tw_work_analyse(formula);
    return product;
}

/* With k outside m or n, each pass adds to the sums that the pass before it stored. */
static void make_spill(tw_mapper *mapper, tw_map_work *work) {
    tw_work_operand operands[] = {work->operands[0], work->operands[1], work->operands[2],
                                  work->operands[2]};
    operands[2].use = TW_USE_PARTIAL;
    work->operands = TW_CLONE(mapper->arena, operands, TW_LENGTH(operands));
    work->operand_count = TW_LENGTH(operands);
    work->formula = storing_formula(mapper->arena, work->formula.steps[0].dtype, true);
    mapper->values.items[operands[2].value].fixed_by = work->pins;
}

static tw_group alone(tw_map_work *work) {
    return (tw_group){1, work};
}

static void add_stage(tw_mapper *mapper, tw_group group) {
    TW_PUSH(mapper->arena, mapper->stages, (tw_planned_stage){.group = group});
}

static double cycles_of(tw_mapper *mapper, tw_group group) {
    tw_allowance all = {mapper->chip->cores, mapper->chip->scratchpad.size};
    return tw_estimated_cycles(tw_choice_for(mapper, &group, all)) +
           (double)mapper->chip->stage_cycles;
}

static bool reduces_product(const tw_map_work *work) {
    return work->kind == TW_NEST_CONTRACTION && tw_work_axes(work, TW_AXIS_ROW);
}

/* The work as one stage or as two. */
typedef struct {
    int count;
    tw_map_work *works;
} form;

static double form_cycles(tw_mapper *mapper, form stages) {
    double cycles = 0;
    for (int i = 0; i < stages.count; i++)
        cycles += cycles_of(mapper, alone(&stages.works[i]));
    return cycles;
}

static form best_form(tw_mapper *mapper, tw_map_work *work) {
    form whole = {1, work};
    if (work->kind == TW_NEST_CONTRACTION && tw_pins_spill(work->pins)) {
        bool stores_sums =
            tw_work_only_stores(work) && tw_work_output(work)->dtype == work->accumulator;
        form spilling = stores_sums ? whole : (form){2, part_work(mapper, work)};
        make_spill(mapper, spilling.works);
        return spilling;
    }
    if (!reduces_product(work))
        return whole;
    form parted = {2, part_work(mapper, work)};
    double cycles = form_cycles(mapper, whole);
    bool keeps = mapper->options->fusion == TW_FUSION_VENDOR
                     ? !isinf(cycles)
                     : cycles <= form_cycles(mapper, parted);
    return keeps ? whole : parted;
}

static bool may_lead_chain(const tw_mapper *mapper, const tw_map_work *work) {
    if (mapper->options->fusion == TW_FUSION_VENDOR)
        return work->kind == TW_NEST_FORMULA && !tw_work_axes(work, TW_AXIS_ROW) &&
               !tw_work_only_stores(work);
    return mapper->options->fusion == TW_FUSION_MAX && reduces_product(work);
}

static bool try_chain(tw_mapper *mapper, tw_map_work *first, tw_map_work *second, tw_group *chain) {
    if (first->pins || second->pins || !may_lead_chain(mapper, first) ||
        !tw_make_chain(mapper->arena, first, second, chain))
        return false;
    double chained = cycles_of(mapper, *chain);
    if (mapper->options->fusion == TW_FUSION_VENDOR || isinf(chained))
        return !isinf(chained);
    double after = form_cycles(mapper, best_form(mapper, second));
    return chained <= form_cycles(mapper, best_form(mapper, first)) + after;
}

/* The operand of `work` that is needed before all its other outputs, or NULL. */
static const tw_work_operand *first_needed(const tw_map_work *work, const int *next_use) {
    const tw_work_operand *first = tw_work_output(work),
                          *end = work->operands + work->operand_count;
    bool is_alone = true;
    for (const tw_work_operand *other = first + 1; other < end && other->use == TW_USE_OUTPUT;
         other++)
        if (next_use[other->value] <= next_use[first->value]) {
            is_alone = next_use[other->value] < next_use[first->value];
            first = other;
        }
    return is_alone ? first : NULL;
}

/* For each work, the one that alone writes its operand a for it alone and can wait until it runs,
 * or -1. */
static int *find_feeders(tw_mapper *mapper, const tw_map_work *works, int count) {
    int *uses = TW_NEW(mapper->arena, int, mapper->values.count);
    int *next_use = TW_NEW(mapper->arena, int, mapper->values.count);
    int *feeders = TW_NEW(mapper->arena, int, count);
    for (int i = 0; i < count; i++)
        for (int j = 0; j < works[i].operand_count; j++) {
            uses[works[i].operands[j].value]++;
            next_use[works[i].operands[j].value] = count;
        }
    for (int i = count - 1; i >= 0; i--) {
        const tw_work_operand *link = first_needed(&works[i], next_use);
        int reader = link ? next_use[link->value] : count;
        feeders[i] = -1;
        if (reader < count && works[reader].kind == TW_NEST_CONTRACTION &&
            works[reader].operands[0].value == link->value && uses[link->value] == 2 &&
            mapper->values.items[link->value].role == TW_BUFFER_TEMPORARY)
            feeders[reader] = i;
        for (int j = 0; j < works[i].operand_count; j++)
            next_use[works[i].operands[j].value] = i;
    }
    return feeders;
}

/* A chain runs where its second work would. */
static void add_stages(tw_mapper *mapper, tw_map_work *works, int count) {
    int *feeders = find_feeders(mapper, works, count);
    tw_group *chains = TW_NEW(mapper->arena, tw_group, count);
    bool *leads = TW_NEW(mapper->arena, bool, count);
    for (int i = 0; i < count; i++) {
        tw_group chain;
        if (feeders[i] >= 0 && !chains[feeders[i]].count &&
            try_chain(mapper, &works[feeders[i]], &works[i], &chain)) {
            chains[i] = chain;
            leads[feeders[i]] = true;
        }
    }
    for (int i = 0; i < count; i++) {
        if (chains[i].count) {
            add_stage(mapper, chains[i]);
        } else if (!leads[i]) {
            form best = best_form(mapper, &works[i]);
            for (int part = 0; part < best.count; part++)
                add_stage(mapper, alone(&best.works[part]));
        }
    }
}

static tw_status list_works(tw_mapper *mapper, tw_map_work **works, int *count, tw_error *err) {
    int64_t longest = tw_longest_row(mapper->chip);
    tw_fusion_rules rules = {mapper->options->fusion, longest, longest, false, TW_MOST_INPUTS};
    tw_arena *scratch = tw_arena_create(mapper->arena);
    tw_nests nests;
    TW_TRY(tw_fuse(scratch, mapper->graph, &rules, &nests, err));
    *works = TW_NEW(mapper->arena, tw_map_work, nests.count);
    for (int i = 0; i < nests.count; i++) {
        if (nests.items[i].kind == TW_NEST_OPAQUE) {
            tw_fail(err, TW_UNSUPPORTED, "a chip cannot compute it");
            return tw_layer_context(mapper->graph, nests.items[i].anchor, err);
        }
        (*works)[i] = tw_work_from_nest(mapper->arena, mapper->graph, &nests.items[i],
                                        &mapper->values, mapper->chip, rules.policy);
    }
    *count = nests.count;
    tw_arena_destroy(scratch);
    return TW_OK;
}

tw_status tw_form_stages(tw_mapper *mapper, tw_error *err) {
    tw_map_work *works = NULL;
    int count = 0;
    TW_TRY(list_works(mapper, &works, &count, err));
    count = tw_settle_values(mapper, works, count);
    for (int i = 0; i < count; i++)
        tw_follow_tiles(&works[i]);
    TW_TRY(tw_attach_pins(mapper, works, count, err));
    add_stages(mapper, works, count);
    return TW_OK;
}
