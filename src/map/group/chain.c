#include "map/group/chain.h"

#include "base/integer.h"
#include "map/search/space.h"

#include <math.h>

/* Splits the work's axes wherever the other work has an axis that begins inside one. */
static bool cut_like(tw_map_work *work, const tw_access *access, const tw_access *other) {
    for (int theirs = 0; theirs < TW_MAX_AXES; theirs++)
        if (!tw_work_cut(work, access, other->strides[theirs]))
            return false;
    return true;
}

/* Whether the access visits a whole dense tensor, forwards. */
static bool is_dense(const tw_map_work *work, const tw_work_operand *operand, int64_t *elements) {
    *elements = 1;
    for (int i = operand->dim_count - 1; i >= 0; i--) {
        if (operand->access.strides[operand->dims[i]] != *elements)
            return false;
        *elements *= work->axes[operand->dims[i]].extent;
    }
    return operand->access.offset == 0 && work->rank == work->loop_rank;
}

static bool share_axes(tw_map_work *first, const tw_access *written, tw_map_work *second) {
    for (int i = second->sides[TW_SIDE_M].count - 1; i >= 0; i--) {
        int axis = second->sides[TW_SIDE_M].axes[i], match = 0;
        int64_t stride = second->operands[0].access.strides[axis];
        while (match < first->rank && written->strides[match] != stride)
            match++;
        if (!stride || match == first->rank || first->axes[match].role != TW_AXIS_KEPT ||
            second->axes[axis].role != TW_AXIS_KEPT)
            return false;
        first->shared[first->shared_count++] = match;
        second->shared[second->shared_count++] = axis;
    }
    return second->shared_count > 0;
}

bool tw_make_chain(tw_arena *arena, const tw_map_work *first, const tw_map_work *second,
                   tw_group *chain) {
    int64_t written_elements, read_elements;
    int link = first->operand_count - 1;
    while (first->operands[link].value != second->operands[0].value)
        link--;
    if (!is_dense(first, &first->operands[link], &written_elements) ||
        !is_dense(second, second->operands, &read_elements) || written_elements != read_elements)
        return false;
    tw_map_work works[] = {tw_work_copy(arena, first), tw_work_copy(arena, second)};
    tw_work_operand *written = &works[0].operands[link];
    tw_work_operand *read = &works[1].operands[0];
    if (!cut_like(&works[0], &written->access, &read->access) ||
        !cut_like(&works[1], &read->access, &written->access))
        return false;
    written->chained = read->chained = true;
    tw_work_analyse(&works[0]);
    tw_work_analyse(&works[1]);
    if (!share_axes(&works[0], &written->access, &works[1]))
        return false;
    *chain = (tw_group){2, TW_CLONE(arena, works, 2)};
    return true;
}

/* The two works overlap, except on the first and last of the blocks that pass between them. */
static tw_estimate overlapped(const tw_estimate *first, const tw_estimate *second, double blocks) {
    tw_estimate both = {.matrix = first->matrix + second->matrix,
                        .vector = first->vector + second->vector,
                        .memory = first->memory + second->memory,
                        .loading = first->loading + second->loading,
                        .bytes = first->bytes + second->bytes};
    double busiest = fmax(tw_busiest(&both), both.loading);
    busiest = fmax(busiest, fmax(first->cycles, second->cycles));
    both.cycles = busiest + (first->cycles + second->cycles - busiest) / blocks;
    return both;
}

void tw_search_chain(tw_arena *scratch, const tw_group *chain, const tw_schedule *sharing,
                     int64_t room, tw_shortlist *list) {
    const tw_map_work *first = &chain->works[0], *second = &chain->works[1];
    tw_schedule starts[2] = {*sharing, *sharing};
    starts[0].tiled = first->tiled;
    for (int axis = 0; axis < first->loop_rank; axis++)
        starts[0].span[axis] = first->axes[axis].extent;
    tw_side_shapes shapes = tw_shapes_along(scratch, second, sharing, TW_SIDE_M, 0);
    for (int pick = 0, tried = -1; pick < shapes.all.count; pick++) {
        int64_t volume = shapes.all.items[pick].volume;
        if ((tried >= 0 && 3 * volume > 2 * shapes.all.items[tried].volume) ||
            (list->count && volume < shapes.least_full))
            continue;
        tried = pick;
        tw_set_shape(&shapes, pick, &starts[1]);
        unsigned fixed[2] = {0};
        double blocks = 1;
        for (int i = 0; i < second->shared_count; i++) {
            int mine = first->shared[i], theirs = second->shared[i];
            starts[0].span[mine] = starts[1].span[theirs];
            starts[0].block[mine] = starts[1].block[theirs];
            fixed[0] |= 1U << mine;
            fixed[1] |= 1U << theirs;
            blocks *= (double)tw_ceil_div(starts[1].span[theirs], starts[1].block[theirs]);
        }
        /* The first work also holds the ring between them, so it gets the larger part. */
        tw_shortlist found[2] = {{.least_bytes = INT64_MAX}, {.least_bytes = INT64_MAX}};
        tw_search_blocks(scratch, second, &starts[1], fixed[1], room / 3, &found[1]);
        if (!found[1].count)
            continue;
        const tw_candidate *after = found[1].candidates, *before = found[0].candidates;
        tw_search_blocks(scratch, first, &starts[0], fixed[0], room - after->estimate.bytes,
                         &found[0]);
        if (found[0].count)
            tw_shortlist_add(
                list, &(tw_candidate){{before->schedules[0], after->schedules[0]},
                                      overlapped(&before->estimate, &after->estimate, blocks)});
    }
}
