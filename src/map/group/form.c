/* From nests to stages. Fusion has joined all that could share a block. Here each work, or each
 * product with the one that it feeds, takes the form that the estimates favour. */
#include "base/integer.h"
#include "chip/mesh.h"
#include "map/group/exchange.h"
#include "map/group/sums.h"
#include "map/pins/mapping.h"
#include "map/search/split.h"
#include "nest/chains.h"

#include <math.h>

/* A form this near to keeping its units busy has no rival worth a search. A split sum must gain as
 * much, since its operands cannot then stay on one core. */
static const double MARGIN = 1.1;

/* A row of each of a formula's operands, in f32, fits with room to spare. */
int64_t tw_longest_row(const tw_chip *chip) {
    return chip->scratchpad.size / (TW_MOST_OPERANDS * tw_dtypes[TW_F32].size);
}

/* The stages of one or two works. */
typedef struct {
    int count;
    tw_group groups[3];
} form;

static form form_of(tw_group group) {
    return (form){1, {group}};
}

static const tw_choice *choice_of(tw_mapper *mapper, const tw_group *group) {
    return tw_choice_for(mapper, group,
                         (tw_allowance){mapper->cores, tw_room_beside(mapper->chip, group, 0)});
}

static double cycles_of(tw_mapper *mapper, const form *stages) {
    double cycles = stages->count ? 0 : INFINITY;
    for (int i = 0; i < stages->count && !isinf(cycles); i++)
        cycles += tw_estimated_cycles(choice_of(mapper, &stages->groups[i])) +
                  (double)(mapper->chip->stage_cycles +
                           tw_gap_before(&mapper->rules, mapper->graph, &stages->groups[i]));
    return cycles;
}

static bool keeps_units_busy(tw_mapper *mapper, const form *stages) {
    if (stages->count != 1 || isinf(cycles_of(mapper, stages)))
        return false;
    const tw_candidate *best = choice_of(mapper, stages->groups)->found.candidates.items;
    return best->estimate.cycles * (double)mapper->chip->cores <=
           MARGIN * (double)best->cores * fmax(best->estimate.matrix, best->estimate.vector);
}

static form faster(tw_mapper *mapper, form a, form b) {
    return cycles_of(mapper, &a) <= cycles_of(mapper, &b) ? a : b;
}

/* How many cores the results alone could keep busy. */
static int64_t independent_parts(const tw_group *group) {
    const tw_map_work *root = tw_root_of(group);
    const tw_chip *chip = root->chip;
    if (root->kind != TW_NEST_CONTRACTION)
        return tw_ceil_div(tw_axes_volume(root->axes, root->rank, tw_work_axes(root, TW_AXIS_KEPT)),
                           TW_TILE);
    int64_t m =
        tw_axes_volume(root->axes, root->rank, tw_side_axes(root, TW_SIDE_M) & ~root->batches);
    int64_t n = group->count > 1
                    ? 1
                    : tw_axes_volume(root->axes, root->rank, tw_side_axes(root, TW_SIDE_N));
    return tw_mul_sat(tw_axes_volume(root->axes, root->rank, root->batches),
                      tw_mul_sat(tw_ceil_div(m, tw_mesh_of(chip) ? TW_TILE : chip->matrix.rows),
                                 tw_ceil_div(n, tw_mesh_of(chip) ? TW_TILE : chip->matrix.cols)));
}

/* No stages if the first cannot be split so. */
static form split_into(tw_mapper *mapper, form whole, int64_t parts) {
    form split = {.count = whole.count + 1};
    split.groups[2] = whole.groups[1];
    return parts > 1 && parts <= mapper->cores &&
                   tw_split_sum(mapper, whole.groups, parts, split.groups)
               ? split
               : (form){0};
}

/* From as many parts as would use all cores, halving or doubling while that gains. */
static form best_split(tw_mapper *mapper, form whole) {
    const tw_chip *chip = mapper->chip;
    if ((!mapper->rules.splits_sums && !whole.groups->carries) || tw_sum_axis(whole.groups) < 0)
        return (form){0};
    enum { EVEN_ENOUGH = 8, LONG_SHARE = 1024 };
    int64_t results = independent_parts(whole.groups), start = mapper->cores / results;
    int64_t length = tw_root_of(whole.groups)->axes[tw_sum_axis(whole.groups)].extent;
    /* A long sum divides evenly among cores that a few results do not. */
    if (results < EVEN_ENOUGH * mapper->cores && results % mapper->cores &&
        mapper->cores % results && length >= LONG_SHARE * mapper->cores)
        start = mapper->cores;
    if (start < 2 ||
        cycles_of(mapper, &whole) < 3 * (double)(chip->stage_cycles + 2 * chip->dram.latency))
        return (form){0};
    form best = split_into(mapper, whole, start);
    for (int halves = 1, moved = 0; halves >= 0 && !moved && best.count; halves--)
        for (int64_t parts = start;; moved++) {
            form next = split_into(mapper, whole, parts = halves ? parts / 2 : parts * 2);
            if (cycles_of(mapper, &next) >= cycles_of(mapper, &best))
                break;
            best = next;
        }
    return best;
}

static form unless_split_gains(tw_mapper *mapper, form best, form splittable) {
    form split = best_split(mapper, splittable);
    return split.count && MARGIN * cycles_of(mapper, &split) < cycles_of(mapper, &best) ? split
                                                                                        : best;
}

static bool reduces_product(const tw_map_work *work) {
    return work->kind == TW_NEST_CONTRACTION && tw_work_axes(work, TW_AXIS_ROW);
}

static form parted_form(tw_mapper *mapper, const tw_map_work *work) {
    tw_map_work *parts = tw_part_work(mapper, work);
    return (form){2, {tw_alone(parts), tw_alone(parts + 1)}};
}

/* Our own compiler weighs a fusion; another's always makes it. */
static bool weighs_fusions(const tw_mapper *mapper) {
    return mapper->rules.fuses & TW_FUSES_CHAINS;
}

static form best_form(tw_mapper *mapper, tw_map_work *work) {
    form whole = form_of(tw_alone(work));
    if (work->kind == TW_NEST_CONTRACTION && tw_pins_spill(work->pins)) {
        bool stores_sums =
            tw_work_only_stores(work) && tw_work_output(work)->dtype == work->accumulator;
        form spilling = stores_sums ? whole : parted_form(mapper, work);
        tw_make_spill(mapper, spilling.groups->works);
        return spilling;
    }
    form splittable = reduces_product(work) ? parted_form(mapper, work) : whole, best = whole;
    if (splittable.count > 1 && !weighs_fusions(mapper))
        best = isinf(cycles_of(mapper, &whole)) ? splittable : whole;
    else if (splittable.count > 1)
        best = faster(mapper, whole, splittable);
    if (!work->pins)
        return unless_split_gains(mapper, best, splittable);
    form split = split_into(mapper, splittable, work->pins->sum_cores);
    return split.count ? split : best;
}

static bool has_long_rows(const tw_mapper *mapper, const tw_map_work *work) {
    return tw_axes_volume(work->axes, work->rank, tw_work_axes(work, TW_AXIS_ROW)) >
               tw_longest_row(mapper->chip) &&
           work->rank == work->loop_rank && !tw_work_can_split_rows(work);
}

static form streamed_form(tw_mapper *mapper, const tw_group *whole_rows) {
    tw_group streamed;
    if (!tw_stream_softmax(mapper->arena, mapper->graph, &mapper->values, whole_rows, &streamed))
        return (form){0};
    streamed.pins = whole_rows->pins;
    return form_of(streamed);
}

/* With whole rows, or with a running softmax whose keys the cores may share. */
static form best_chain(tw_mapper *mapper, const tw_group *chain) {
    form whole = has_long_rows(mapper, chain->works) ? (form){0} : form_of(*chain);
    form streamed = streamed_form(mapper, chain);
    if (!streamed.count && !chain->loop_count) /* one row has nothing to overlap */
        return (form){0};
    if (!streamed.count || (!streamed.groups->mask && keeps_units_busy(mapper, &whole)))
        return whole;
    return unless_split_gains(mapper, faster(mapper, whole, streamed), streamed);
}

static bool may_lead_chain(const tw_mapper *mapper, const tw_map_work *work) {
    if (work->kind == TW_NEST_CONTRACTION)
        return tw_fuses_attention(mapper->rules.fuses, &mapper->graph->layers.items[work->layer]) &&
               reduces_product(work) && (weighs_fusions(mapper) || work->formula.outputs == 1);
    return mapper->rules.fuses & TW_FUSES_PROLOGUES && work->kind == TW_NEST_FORMULA &&
           !tw_work_axes(work, TW_AXIS_ROW) && !tw_work_only_stores(work);
}

/* No stages if the two are better apart. */
static form try_chain(tw_mapper *mapper, const tw_link_scope *scope, tw_map_work *first,
                      tw_map_work *second) {
    tw_group chain;
    if (first->pins || second->pins || !may_lead_chain(mapper, first) ||
        first->rank > first->loop_rank || second->rank > second->loop_rank ||
        !tw_link_works(scope, (tw_map_work[]){*first, *second}, 2, &chain) ||
        chain.loop_count != chain.works[1].sides[TW_SIDE_M].count)
        return (form){0};
    form best = best_chain(mapper, &chain);
    double cycles = cycles_of(mapper, &best);
    if (isinf(cycles))
        return (form){0};
    if (!weighs_fusions(mapper) || has_long_rows(mapper, first) || keeps_units_busy(mapper, &best))
        return best;
    form apart[] = {best_form(mapper, first), best_form(mapper, second)};
    return cycles <= cycles_of(mapper, &apart[0]) + cycles_of(mapper, &apart[1]) ? best : (form){0};
}

/* For each product, the work that hands it its operand a, or -1. */
static int *find_feeders(tw_mapper *mapper, const tw_map_work *works, int count,
                         const bool *is_handed) {
    int *writers = TW_NEW(mapper->arena, int, mapper->values.count); /* plus one */
    int *feeders = TW_NEW(mapper->arena, int, count);
    for (int i = 0; i < count; i++) {
        int a = works[i].operands[0].value;
        bool is_fed =
            works[i].kind == TW_NEST_CONTRACTION && a < mapper->graph->nodes.count && is_handed[a];
        feeders[i] = is_fed ? writers[a] - 1 : -1;
        for (int j = 0; j < works[i].operand_count; j++)
            writers[works[i].operands[j].value] = i + 1;
    }
    return feeders;
}

/* The number of tiles in the pins says whether a softmax is to run over blocks of keys. */
static tw_status pinned_form(tw_mapper *mapper, const tw_group *group, form *pinned,
                             tw_error *err) {
    const tw_group_pins *pins = group->pins;
    form streamed = streamed_form(mapper, group);
    if (streamed.count && (pins->tile_count > group->loop_count || pins->sum_cores > 1))
        *pinned = streamed;
    else
        *pinned = pins->tile_count || pins->sum_cores ? form_of(*group) : best_chain(mapper, group);
    *pinned = pinned->count ? *pinned : form_of(*group);
    TW_TRY(tw_check_group_pins(mapper, pinned->groups, err));
    form split = split_into(mapper, *pinned, pins->sum_cores);
    *pinned = split.count ? split : *pinned;
    return TW_OK;
}

/* A group runs where its last work would. Sets `has_all` unless some rows are too long as they are.
 */
static tw_status add_stages(tw_mapper *mapper, tw_map_work *works, int count, const bool *is_handed,
                            bool *has_all, tw_error *err) {
    int *accesses = TW_NEW(mapper->arena, int, mapper->values.count);
    for (int i = 0; i < count; i++)
        for (int j = 0; j < works[i].operand_count; j++)
            accesses[works[i].operands[j].value]++;
    const tw_link_scope scope = {mapper->arena, mapper->graph, &mapper->values, accesses};
    int *feeders = find_feeders(mapper, works, count, is_handed);
    form *forms = TW_NEW(mapper->arena, form, count);
    bool *is_taken = TW_NEW(mapper->arena, bool, count);
    for (int i = 0; i < count; i++) {
        tw_group group;
        if (!works[i].pins || !works[i].pins->group.first)
            continue;
        TW_TRY(tw_link_pinned(mapper, &scope, works, i, is_taken, &group, err));
        TW_TRY(pinned_form(mapper, &group, &forms[i], err));
    }
    for (int turn = 0; turn < 2 * count; turn++) { /* chains of two products choose first */
        int i = turn % count;
        if (feeders[i] < 0 || is_taken[i] || is_taken[feeders[i]] ||
            (works[feeders[i]].kind == TW_NEST_CONTRACTION) != (turn < count))
            continue;
        forms[i] = try_chain(mapper, &scope, &works[feeders[i]], &works[i]);
        is_taken[i] = is_taken[feeders[i]] = forms[i].count > 0;
    }
    *has_all = true;
    for (int i = 0; i < count; i++) {
        *has_all &= is_taken[i] || !has_long_rows(mapper, &works[i]);
        if (!is_taken[i])
            forms[i] = best_form(mapper, &works[i]);
        for (int part = 0; part < forms[i].count; part++)
            TW_PUSH(mapper->arena, mapper->stages,
                    (tw_planned_stage){.group = forms[i].groups[part]});
    }
    return TW_OK;
}

static tw_status list_works(tw_mapper *mapper, bool streams, tw_map_works *works,
                            const bool **is_handed, tw_error *err) {
    int64_t longest = tw_longest_row(mapper->chip);
    tw_fusion_rules rules = {
        mapper->rules.fuses, mapper->rules.recomputes,  longest, longest, false,
        TW_MOST_INPUTS,      .streams_softmax = streams};
    tw_arena *scratch = tw_arena_create(mapper->arena);
    tw_nests nests;
    TW_TRY(tw_fuse(scratch, mapper->graph, &rules, &nests, err));
    *is_handed = tw_find_handovers(mapper->arena, mapper->graph, &nests);
    works->items = TW_NEW(mapper->arena, tw_map_work, works->capacity = nests.count);
    for (const tw_nest *nest = nests.items; nest < nests.items + nests.count; nest++) {
        if (nest->kind != TW_NEST_OPAQUE) {
            tw_add_works(mapper, nest, works);
        } else if (tw_node_at(mapper->graph, nest->anchor)->op == TW_OP_COLLECTIVE) {
            tw_add_exchanges(mapper, nest->anchor, works);
        } else {
            tw_fail(err, TW_UNSUPPORTED, "a chip cannot compute it");
            return tw_layer_context(mapper->graph, nest->anchor, err);
        }
    }
    tw_arena_destroy(scratch);
    return TW_OK;
}

static tw_status form_all(tw_mapper *mapper, bool streams, bool *has_all, tw_error *err) {
    tw_map_works listed = {0};
    const bool *is_handed = NULL;
    TW_TRY(list_works(mapper, streams, &listed, &is_handed, err));
    tw_map_work *works = listed.items;
    int count = tw_settle_values(mapper, works, listed.count);
    TW_TRY(tw_cut_batch(mapper, works, count, err));
    for (int i = 0; i < count; i++)
        tw_follow_tiles(&works[i]);
    TW_TRY(tw_attach_pins(mapper, works, count, err));
    return add_stages(mapper, works, count, is_handed, has_all, err);
}

/* Fusion lets a softmax before a product have rows of any length. If one then cannot take its keys
 * in blocks, the model is fused again with rows that fit. */
tw_status tw_form_stages(tw_mapper *mapper, tw_error *err) {
    bool has_all = false;
    tw_mapper unformed = tw_fork(mapper);
    TW_TRY(form_all(mapper, true, &has_all, err));
    if (has_all)
        return TW_OK;
    *mapper = unformed;
    return form_all(mapper, false, &has_all, err);
}
