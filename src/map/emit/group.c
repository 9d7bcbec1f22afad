/* The loops that a group's works share, and the links between them. */
#include "base/integer.h"
#include "map/emit/cursor.h"

#include <stdlib.h>

/* Part of a shared loop. */
typedef struct {
    tw_expr start, extent;
} stretch;

typedef struct {
    const tw_group *group;
    tw_tiled_group *tiled;
    tw_emit_cursor *at;          /* one for each work */
    int buffers[TW_MOST_LINKS];  /* by link */
    tw_expr places[TW_MAX_AXES]; /* by loop: which of its cores this one is */
    stretch shares[TW_MAX_AXES]; /* the core's; of the carried loop, what the mask leaves of it */
    stretch tiles[TW_MAX_AXES];  /* of the loops that are entered; of the others, the share */
    stretch steps[TW_MAX_AXES];  /* what a mask takes for the tile: it, or several that are alike */
} group_emitter;

static tw_expr larger(const tw_emit_cursor *at, tw_expr x, int64_t number) {
    return tw_with_number(at, x, TW_EXPR_MAX, number);
}

static tw_expr plus(const tw_emit_cursor *at, tw_expr x, int64_t number) {
    if ((x->kind == TW_EXPR_ADD || x->kind == TW_EXPR_SUB) && x->right->kind == TW_EXPR_NUMBER)
        return plus(at, x->left,
                    number + (x->kind == TW_EXPR_ADD ? x->right->value : -x->right->value));
    return tw_with_number(at, x, number < 0 ? TW_EXPR_SUB : TW_EXPR_ADD,
                          number < 0 ? -number : number);
}

static tw_expr minus(const tw_emit_cursor *at, tw_expr x, tw_expr y) {
    return tw_combine(at, x, TW_EXPR_SUB, y);
}

static bool is_ring(const group_emitter *e, const tw_group_link *link) {
    return e->group->works[link->consumer].operands[link->input].use <= TW_USE_B;
}

/* Only a product needs a ring. Formulas share the vector stream, and so its order. */
static void declare_links(group_emitter *e, tw_ring_space *space) {
    for (int i = 0; i < e->group->link_count; i++) {
        const tw_group_link *link = &e->group->links[i];
        int first = tw_link_store(e->group, i);
        e->buffers[i] =
            first < i ? e->buffers[first]
                      : tw_declare_slots(space, tw_format(e->at->arena, "link%d", i),
                                         &e->tiled->slots[i], TW_STREAM_VECTOR,
                                         is_ring(e, link) ? TW_STREAM_MATRIX : TW_STREAM_VECTOR);
        e->at[link->producer].sites[link->output].buffer = e->buffers[i];
        e->at[link->consumer].sites[link->input].buffer = e->buffers[i];
    }
}

/* How much of what a work should cover along an axis lies before and after the axis. */
typedef struct {
    tw_expr size, before, after;
} overhang;

static overhang overhang_of(const group_emitter *e, int work, int axis) {
    const tw_emit_cursor *at = &e->at[work];
    const tw_reach *reach = &e->tiled->reaches[work][axis];
    if (reach->loop < 0)
        return (overhang){tw_literal(at, reach->size), tw_literal(at, reach->before),
                          tw_literal(at, reach->after)};
    stretch tile = e->tiles[reach->loop];
    int64_t extent = at->work->axes[axis].extent,
            halo = reach->before + reach->after + 1 - reach->scale;
    tw_expr start = tw_with_number(at, tile.start, TW_EXPR_MUL, reach->scale);
    overhang over = {plus(at, tw_with_number(at, tile.extent, TW_EXPR_MUL, reach->scale), halo),
                     tw_literal(at, 0), tw_literal(at, 0)};
    if (reach->before > 0)
        over.before = larger(at, minus(at, tw_literal(at, reach->before), start), 0);
    if ((tw_shared_extent(e->group, reach->loop) - 1) * reach->scale + reach->after >= extent)
        over.after = larger(
            at, plus(at, tw_combine(at, start, TW_EXPR_ADD, over.size), -reach->before - extent),
            0);
    return over;
}

/* The part of an axis that a tile stores: up to where the next one starts, or to the end. */
static void set_owned(const group_emitter *e, tw_emit_cursor *at, int axis, const tw_reach *reach) {
    stretch tile = e->tiles[reach->loop];
    int64_t all = tw_shared_extent(e->group, reach->loop);
    int64_t surplus = tw_max(at->work->axes[axis].extent - all * reach->scale, 0);
    tw_expr end = tw_combine(at, tile.start, TW_EXPR_ADD, tile.extent);
    at->owned_start[axis] = tw_with_number(at, tile.start, TW_EXPR_MUL, reach->scale);
    at->owned_end[axis] =
        tw_combine(at, tw_with_number(at, end, TW_EXPR_MUL, reach->scale), TW_EXPR_ADD,
                   tw_with_number(at, larger(at, plus(at, end, 1 - all), 0), TW_EXPR_MUL, surplus));
}

/* Makes the current tiles the work's share. */
static void follow_tiles(group_emitter *e, int work) {
    tw_emit_cursor *at = &e->at[work];
    for (int axis = 0; axis < at->work->loop_rank; axis++) {
        const tw_reach *reach = &e->tiled->reaches[work][axis];
        overhang over = overhang_of(e, work, axis);
        tw_expr start = tw_literal(at, 0);
        if (reach->loop >= 0) {
            start =
                plus(at, tw_with_number(at, e->tiles[reach->loop].start, TW_EXPR_MUL, reach->scale),
                     -reach->before);
            start = reach->before > 0 ? larger(at, start, 0) : start;
            set_owned(e, at, axis, reach);
        }
        at->margin[axis] = over.before;
        tw_set_share(at, axis, start, minus(at, minus(at, over.size, over.before), over.after));
    }
}

/* Writes a number to a link's slot, whole or along one axis only from `first` for `count`. */
static void fill(const group_emitter *e, tw_statements *body, const tw_group_link *link, int axis,
                 stretch part, tw_scalar value) {
    const tw_emit_cursor *at = &e->at[link->producer];
    const tw_work_operand *output = &at->work->operands[link->output];
    const tw_loop_site *site = &at->sites[link->output];
    tw_region_span *spans = TW_NEW(at->arena, tw_region_span, output->dim_count + 1);
    tw_region region = {site->buffer, site->slot ? site->slot : tw_literal(at, 0),
                        (int)tw_max(output->dim_count, 1), spans};
    spans[0] = (tw_region_span){tw_literal(at, 1), 1};
    for (int i = 0; i < output->dim_count; i++) {
        int dim = output->dims[i];
        spans[i] = (tw_region_span){
            dim == axis ? part.extent : tw_literal(at, e->tiled->reaches[link->producer][dim].size),
            site->strides[dim]};
        if (dim == axis)
            region.offset =
                tw_combine(at, region.offset, TW_EXPR_ADD,
                           tw_with_number(at, part.start, TW_EXPR_MUL, site->strides[dim]));
    }
    const tw_step *store = at->work->formula.steps;
    while (store->kind != TW_STEP_STORE || tw_work_output(at->work) + store->operand != output)
        store++;
    tw_step steps[] = {{.kind = TW_STEP_CONSTANT, .dtype = store->dtype, .value = value},
                       {.kind = TW_STEP_STORE, .dtype = store->dtype}};
    tw_emit_vector(at, body,
                   (tw_vector_op){{TW_CLONE(at->arena, steps, 2), 2, 0, 1},
                                  .outputs = TW_CLONE(at->arena, &region, 1)});
}

/* Where a window leaves the image, it finds its padding in the slot. */
static void fill_borders(const group_emitter *e, tw_statements *body, const tw_group_link *link) {
    const tw_emit_cursor *at = &e->at[link->producer];
    const tw_map_work *consumer = e->at[link->consumer].work;
    for (int window = consumer->loop_rank; window < consumer->rank; window++) {
        int axis = link->axes[window];
        if (axis < 0 || !consumer->operands[link->input].padded)
            continue;
        overhang over = overhang_of(e, link->producer, axis);
        tw_expr widths[] = {over.before, over.after};
        for (int side = 0; side < 2; side++) {
            if (widths[side]->kind == TW_EXPR_NUMBER && widths[side]->value <= 0)
                continue;
            tw_expr width = tw_combine(at, widths[side], TW_EXPR_MIN, over.size);
            fill(e, tw_emit_if(at, body, widths[side]), link, axis,
                 (stretch){side ? minus(at, over.size, width) : tw_literal(at, 0), width},
                 consumer->padding);
        }
    }
}

/* The least or the most that a bound's sum is in the current tiles of the loops before `end`. */
static tw_expr extreme(const group_emitter *e, const tw_index_bound *bound, int end, bool most) {
    const tw_emit_cursor *at = e->at;
    tw_expr sum = tw_literal(at, bound->constant);
    for (int loop = 0; loop < end; loop++) {
        tw_expr index = e->steps[loop].start;
        if ((bound->factors[loop] > 0) == most)
            index = plus(at, tw_combine(at, index, TW_EXPR_ADD, e->steps[loop].extent), -1);
        sum = tw_combine(at, sum, bound->factors[loop] < 0 ? TW_EXPR_SUB : TW_EXPR_ADD,
                         tw_with_number(at, index, TW_EXPR_MUL, llabs(bound->factors[loop])));
    }
    return sum;
}

/* Above 0 if the mask hides nothing in the current tile. */
static tw_expr is_inside_mask(const group_emitter *e) {
    const tw_index_mask *mask = e->group->mask;
    tw_expr least = NULL;
    for (int i = 0; i < mask->count; i++) {
        tw_expr own = plus(e->at, extreme(e, &mask->bounds[i], e->group->loop_count, false), 1);
        least = least ? tw_combine(e->at, least, TW_EXPR_MIN, own) : own;
    }
    return least;
}

/* The keys of a share that some row of the current tile sees, from the start of a granule. */
static stretch visible_keys(const group_emitter *e, stretch share) {
    const tw_emit_cursor *at = e->at;
    const tw_index_mask *mask = e->group->mask;
    int keys = e->group->loop_count - 1;
    int64_t granule = at->work->tiled ? TW_TILE : 1;
    tw_expr first = share.start, end = tw_combine(at, share.start, TW_EXPR_ADD, share.extent);
    for (const tw_index_bound *bound = mask->bounds; bound < mask->bounds + mask->count; bound++) {
        tw_expr most = extreme(e, bound, keys, true);
        if (bound->factors[keys] < 0) {
            end = tw_combine(at, end, TW_EXPR_MIN, plus(at, most, 1));
            continue;
        }
        tw_expr granules =
            tw_with_number(at, minus(at, tw_literal(at, 0), most), TW_EXPR_DIV, granule);
        first =
            tw_combine(at, first, TW_EXPR_MAX, tw_with_number(at, granules, TW_EXPR_MUL, granule));
    }
    return (stretch){first, minus(at, end, first)};
}

/* One work, for the current tiles. `trip` is its own of the innermost loop. */
static void emit_member(group_emitter *e, tw_statements *body, int work, tw_expr trip) {
    tw_emit_cursor *at = &e->at[work];
    const tw_group_link *links = e->group->links;
    follow_tiles(e, work);
    if (e->group->mask && work == 0) {
        at->is_inside_mask = is_inside_mask(e);
        at->masked_formula = &e->group->works->formula;
    }
    for (tw_statement_kind kind = TW_DO_ACQUIRE; kind <= TW_DO_RELEASE; kind++) {
        for (int i = 0; i < e->group->link_count; i++) {
            const tw_group_link *link = &links[i];
            const tw_ring *slots = &e->tiled->slots[tw_link_store(e->group, i)];
            if (link->producer != work && link->consumer != work)
                continue;
            if (is_ring(e, link)) {
                tw_emit_step(at, body, kind,
                             link->producer == work ? TW_STREAM_VECTOR : TW_STREAM_MATRIX,
                             e->buffers[i]);
            } else {
                at->sites[link->producer == work ? link->output : link->input].slot =
                    tw_with_number(at, tw_with_number(at, trip, TW_EXPR_MOD, slots->slots),
                                   TW_EXPR_MUL, slots->elements);
            }
            if (kind == TW_DO_ACQUIRE && link->producer == work)
                fill_borders(e, body, link);
        }
        if (kind == TW_DO_ACQUIRE)
            tw_emit_loops(at, body, at->loops.shared_loops);
    }
}

static tw_expr trips_of(const group_emitter *e, int loop) {
    const tw_group_tiling *tiling = &e->tiled->tiling;
    if (tw_takes_turns(e->group, tiling, loop))
        return tw_literal(e->at, e->tiled->trips.along[loop]);
    return tw_with_number(e->at, plus(e->at, e->shares[loop].extent, tiling->tile[loop] - 1),
                          TW_EXPR_DIV, tiling->tile[loop]);
}

static void enter_tile(group_emitter *e, int loop, tw_expr trip) {
    const tw_emit_cursor *at = e->at;
    const tw_group_tiling *tiling = &e->tiled->tiling;
    int64_t tile = tiling->tile[loop], all = tw_shared_extent(e->group, loop);
    stretch share = e->shares[loop];

    if (tw_takes_turns(e->group, tiling, loop)) {
        int64_t cores = tw_ceil_div(all, tiling->span[loop]);
        tw_expr back = minus(at, tw_literal(at, cores - 1),
                             tw_with_number(at, e->places[loop], TW_EXPR_MUL, 2));
        tw_expr place =
            tw_combine(at, e->places[loop], TW_EXPR_ADD,
                       tw_combine(at, tw_with_number(at, trip, TW_EXPR_MOD, 2), TW_EXPR_MUL, back));
        trip = tw_combine(at, tw_with_number(at, trip, TW_EXPR_MUL, cores), TW_EXPR_ADD, place);
        trip = minus(at, tw_literal(at, tw_ceil_div(all, tile) - 1), trip);
        share = (stretch){tw_literal(at, 0), tw_literal(at, all)};
    }
    tw_expr done = tw_with_number(at, trip, TW_EXPR_MUL, tile);
    e->tiles[loop] = (stretch){tw_combine(at, share.start, TW_EXPR_ADD, done),
                               tw_block_extent(at, share.extent, done, tile)};
    e->steps[loop] = e->tiles[loop];
}

static tw_statement loop_of(const group_emitter *e, const char *name, int loop, tw_expr trips) {
    return (tw_statement){.kind = TW_DO_FOR,
                          .block = {tw_format(e->at->arena, "%s%d", name, loop), trips}};
}

/* The works that are inside all loops, each as many trips behind as its lag. */
static void emit_innermost(group_emitter *e, tw_statements *body, int loop, tw_expr index) {
    const tw_emit_cursor *at = e->at;
    int end = e->group->count - e->group->carries, last = e->tiled->lags[end - 1];
    tw_expr trips = trips_of(e, loop);
    tw_statement innermost = loop_of(e, "s", loop, plus(at, trips, last));
    for (int work = 0; work < end; work++) {
        int lag = e->tiled->lags[work];
        tw_expr trip = plus(at, index, -lag);
        tw_statements *inside = &innermost.block.body;
        if (lag > 0)
            inside = tw_emit_if(at, inside, plus(at, index, 1 - lag));
        if (lag < last)
            inside = tw_emit_if(at, inside, minus(at, trips, trip));
        enter_tile(e, loop, trip);
        emit_member(e, inside, work, trip);
    }
    TW_PUSH(at->arena, *body, innermost);
}

static tw_expr index_at(const group_emitter *e, int level) {
    return tw_expr_variable(e->at->arena, TW_VAR_LOOP + level + e->at->extra_loops);
}

static void emit_from(group_emitter *e, tw_statements *body, int loop, int level);

static void emit_outer(group_emitter *e, tw_statements *body, int loop, int level) {
    const tw_emit_cursor *at = e->at;
    const tw_group_tiling *tiling = &e->tiled->tiling;
    int64_t alike = e->tiled->trips.alike[loop], all = tw_shared_extent(e->group, loop);
    bool takes_turns = tw_takes_turns(e->group, tiling, loop);
    tw_statement outer = loop_of(e, "s", loop, trips_of(e, loop));
    tw_statements *inside = &outer.block.body;
    tw_expr index = index_at(e, level), trips = outer.block.amount;
    enter_tile(e, loop, index);
    if (alike > 1) { /* a loop of the mask's steps, and in it one of the tiles that are alike */
        tw_expr done = tw_with_number(at, index, TW_EXPR_MUL, alike);
        outer.block.amount = tw_with_number(at, plus(at, trips, alike - 1), TW_EXPR_DIV, alike);
        TW_PUSH(at->arena, *inside,
                loop_of(e, "alike", loop, tw_block_extent(at, trips, done, alike)));
        inside = &TW_LAST(*inside).block.body;
        for (int work = 0; work < e->group->count; work++)
            e->at[work].extra_loops++;
        enter_tile(e, loop, tw_combine(at, done, TW_EXPR_ADD, index_at(e, level)));
        int64_t step =
            alike * tiling->tile[loop] * (takes_turns ? tw_ceil_div(all, tiling->span[loop]) : 1);
        tw_expr start = tw_advance(at, e->shares[loop].start, index, step);
        if (takes_turns)
            start = minus(at, tw_literal(at, tw_round_up(all, tiling->tile[loop]) - step),
                          tw_with_number(at, index, TW_EXPR_MUL, step));
        e->steps[loop] = (stretch){start, tw_literal(at, step)};
    }
    if (takes_turns)
        inside = tw_emit_if(at, inside, plus(at, e->tiles[loop].start, 1));
    emit_from(e, inside, loop + 1, level + 1);
    TW_PUSH(at->arena, *body, outer);
}

static void begin_carries(group_emitter *e, tw_statements *body, int loop) {
    const tw_group *group = e->group;
    for (const tw_group_link *link = group->links; link < group->links + group->link_count; link++)
        if (link->producer == link->consumer)
            fill(e, body, link, -1, (stretch){0}, (tw_scalar){.real = link->initial});
    if (group->mask)
        e->shares[loop] = visible_keys(e, e->shares[loop]);
}

/* From the first loop at or after `loop` that is written as one, inside `level` others. */
static void emit_from(group_emitter *e, tw_statements *body, int loop, int level) {
    const tw_group *group = e->group;
    unsigned loops = e->tiled->trips.loops >> loop;
    for (int work = 0; !loops && work < group->count; work++)
        emit_member(e, body, work, tw_literal(e->at, 0));
    if (!loops)
        return;
    loop += __builtin_ctz(loops);
    bool is_carried = group->carries && loop == group->loop_count - 1;
    int inside = group->count - is_carried;
    unsigned held[TW_MOST_WORKS];
    for (int work = 0; work < inside; work++) {
        follow_tiles(e, work);
        held[work] = tw_emit_fetches(&e->at[work], body, level);
    }
    if (is_carried)
        begin_carries(e, body, loop);
    if (e->tiled->trips.loops >> loop == 1)
        emit_innermost(e, body, loop, index_at(e, level));
    else
        emit_outer(e, body, loop, level);
    for (int work = 0; work < inside; work++)
        tw_emit_releases(&e->at[work], body, held[work]);
    if (is_carried)
        emit_member(e, body, inside, tw_literal(e->at, 0));
}

void tw_emit_group(tw_ring_space *space, tw_statements *body, const tw_group *group,
                   const tw_group_tiling *tiling) {
    tw_arena *arena = space->program->arena, *scratch = tw_arena_create(arena);
    group_emitter e = {group, tw_tiled_group_of(scratch, group),
                       .at = TW_NEW(scratch, tw_emit_cursor, group->count)};
    tw_set_tiling(e.tiled, tiling);
    tw_schedule *schedules = TW_CLONE(scratch, tiling->schedules, group->count);
    for (int i = 0; i < group->count; i++) {
        schedules[i].shared = &e.tiled->trips;
        tw_emit_begin(&e.at[i], space, &e.tiled->works[i], &schedules[i]);
    }
    declare_links(&e, space);
    int64_t below = e.tiled->trips.cores;
    for (int loop = 0; loop < group->loop_count; loop++) {
        tw_core_share share = tw_next_share(e.at, TW_VAR_CORE, e.tiled->trips.cores, &below,
                                            tw_shared_extent(group, loop), tiling->span[loop]);
        e.places[loop] = share.place;
        e.shares[loop] = e.tiles[loop] = e.steps[loop] = (stretch){share.start, share.extent};
    }
    if (group->carries)
        e.at[group->count - 1].part = e.places[group->loop_count - 1];
    emit_from(&e, body, 0, 0);
    tw_arena_destroy(scratch);
}
