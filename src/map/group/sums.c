#include "map/group/sums.h"

#include "base/integer.h"
#include "chip/mesh.h"
#include "map/group/draft.h"

/* A new value with an element for each place along some of a work's axes, `parts` times over. On a
 * mesh each part starts on a tile. */
static tw_work_operand stored_sums(tw_mapper *mapper, const tw_map_work *work, unsigned axes,
                                   tw_dtype dtype, int64_t parts) {
    tw_work_operand sums = {.dtype = dtype};
    int64_t elements = 1, columns = 0;
    for (int axis = work->loop_rank - 1; axis >= 0; axis--)
        if (axes >> axis & 1) {
            sums.access.strides[axis] = elements;
            elements *= work->axes[axis].extent;
            columns = columns ? columns : elements;
        }
    columns = tw_max(columns, 1);
    int64_t rows = elements / columns;
    if (parts > 1) {
        rows = tw_mesh_of(mapper->chip) && rows > 1 ? tw_round_up(rows, TW_TILE) : rows;
        sums.part_stride = rows * columns;
    }
    sums.value = tw_add_value(mapper->arena, &mapper->values, dtype, parts * rows * columns);
    tw_value *value = &mapper->values.items[sums.value];
    tw_tile_value(mapper, value, &(tw_type){.rank = 2, .dims = {parts * rows, columns}});
    tw_describe_operand(&sums, value);
    return sums;
}

static int unsummed_rank(const tw_map_work *work) {
    return work->loop_rank - work->sides[TW_SIDE_K].count;
}

static void store_product(tw_mapper *mapper, const tw_map_work *work, const tw_work_operand *sums,
                          tw_map_work *product) {
    tw_work_draft d;
    tw_draft_product(&d, work);
    for (int axis = 0; axis < unsummed_rank(work); axis++)
        d.work.axes[axis].role = TW_AXIS_KEPT;
    tw_draft_store(&d, sums, 0);
    tw_draft_end(mapper->arena, &d, product);
}

tw_map_work *tw_part_work(tw_mapper *mapper, const tw_map_work *work) {
    tw_map_work *parts = TW_NEW(mapper->arena, tw_map_work, 2);
    int rank = unsummed_rank(work);
    tw_work_operand sums = stored_sums(mapper, work, (1U << rank) - 1, work->accumulator, 1);
    store_product(mapper, work, &sums, &parts[0]);
    tw_work_draft d;
    tw_draft_formula(&d, work, rank);
    tw_draft_source epilogue = {.work = work};
    epilogue.copies[0] = tw_draft_load(&d, &sums, work->formula.steps[0].dtype) + 1;
    tw_draft_copy_stores(&d, &epilogue);
    tw_draft_end(mapper->arena, &d, &parts[1]); /* no larger than the work */
    return parts;
}

void tw_make_spill(tw_mapper *mapper, tw_map_work *work) {
    const tw_work_operand sums = *tw_work_output(work);
    tw_work_draft d;
    tw_draft_product(&d, work);
    int earlier = tw_draft_load(&d, &sums, d.steps[0].dtype);
    d.inputs[0].use = TW_USE_PARTIAL;
    tw_draft_store(&d, &sums, tw_draft_map(&d, TW_FN_ADD, 0, earlier));
    tw_draft_end(mapper->arena, &d, work);
    mapper->values.items[sums.value].fixed_by = work->pins;
}

/* The parts become the merge's row, which a reduction or a scan of one element would then see. */
static bool works_on_rows(const tw_map_work *work) {
    for (int i = 0; i < work->formula.count; i++)
        if (work->formula.steps[i].kind == TW_STEP_REDUCE ||
            work->formula.steps[i].kind == TW_STEP_SCAN)
            return true;
    return tw_work_axes(work, TW_AXIS_ROW);
}

int tw_sum_axis(const tw_group *group) {
    const tw_map_work *root = tw_root_of(group), *last = &group->works[group->count - 1];
    if (group->count > 1)
        return group->carries && !tw_work_axes(last, TW_AXIS_ROW)
                   ? root->shared[group->loop_count - 1]
                   : -1;
    bool splits = root->kind == TW_NEST_CONTRACTION
                      ? !works_on_rows(root)
                      : root->rank == root->loop_rank && tw_work_can_split_rows(root);
    int longest = -1;
    for (int i = 0; splits && i < root->sides[TW_SIDE_K].count; i++) {
        int axis = root->sides[TW_SIDE_K].axes[i];
        longest =
            longest < 0 || root->axes[axis].extent > root->axes[longest].extent ? axis : longest;
    }
    return longest;
}

typedef struct {
    tw_mapper *mapper;
    int64_t parts;
    tw_work_draft merge;      /* the second stage; its last axis counts the parts */
    tw_draft_source epilogue; /* of which some steps are merged sums */
} splitting;

static void begin_merge(splitting *job, const tw_map_work *work, int rank) {
    tw_draft_formula(&job->merge, work, rank);
    tw_map_work *merge = &job->merge.work;
    merge->axes[rank] = (tw_axis){TW_AXIS_ROW, job->parts, .position = -1, .tap = -1};
    merge->loop_rank = ++merge->rank;
    job->epilogue.work = work;
}

static int load_parts(splitting *job, tw_work_operand sums, tw_dtype as) {
    sums.access.strides[job->merge.work.rank - 1] = sums.part_stride;
    sums.part_stride = 0;
    return tw_draft_load(&job->merge, &sums, as);
}

static void split_product(splitting *job, tw_map_work *work) {
    const tw_map_work *whole = TW_CLONE(job->mapper->arena, work, 1);
    int rank = unsummed_rank(whole);
    tw_work_operand sums =
        stored_sums(job->mapper, whole, (1U << rank) - 1, whole->accumulator, job->parts);
    store_product(job->mapper, whole, &sums, work);
    begin_merge(job, whole, rank);
    int parts = load_parts(job, sums, whole->formula.steps[0].dtype);
    job->epilogue.copies[0] = tw_draft_reduce(&job->merge, TW_REDUCE_SUM, parts) + 1;
}

static void split_reduction(splitting *job, tw_map_work *work) {
    const tw_map_work *whole = TW_CLONE(job->mapper->arena, work, 1);
    int step = whole->formula.steps[whole->formula.count - 1].args[0], rank = unsummed_rank(whole);
    const tw_step *reduction = &whole->formula.steps[step];
    tw_dtype dtype = tw_dtypes[reduction->dtype].is_float && reduction->dtype != TW_F64
                         ? TW_F32
                         : reduction->dtype;
    tw_work_operand sums = stored_sums(job->mapper, whole, (1U << rank) - 1, dtype, job->parts);
    tw_work_draft d;
    tw_draft_formula(&d, whole, whole->rank);
    d.work.pins = whole->pins;
    int share = tw_draft_copy(&d, &(tw_draft_source){.work = whole}, step);
    d.steps[share].dtype = dtype;
    tw_draft_store(&d, &sums, share);
    tw_draft_end(job->mapper->arena, &d, work);
    begin_merge(job, whole, rank);
    job->epilogue.copies[step] =
        tw_draft_reduce(&job->merge, reduction->reduction, load_parts(job, sums, dtype)) + 1;
}

/* The last work then only stores the carries. Its first inputs stay the same, and so do the links.
 */
static void split_softmax(splitting *job, tw_map_work *last) {
    const tw_map_work *whole = TW_CLONE(job->mapper->arena, last, 1);
    tw_work_draft d, *merge = &job->merge;
    tw_draft_formula(&d, whole, 0);
    d.work = *whole;
    unsigned all = (1U << whole->rank) - 1, rows = whole->operands[TW_CARRY_TOTAL].loops;
    for (int axis = 0; axis < whole->rank; axis++)
        d.work.axes[axis].role = rows >> axis & 1 ? TW_AXIS_KEPT : TW_AXIS_ROW;
    begin_merge(job, whole, whole->rank);
    int parts[TW_CARRIES];
    for (int i = 0; i < TW_CARRIES; i++) {
        tw_work_operand sums =
            stored_sums(job->mapper, whole, i == TW_CARRY_SUMS ? all : rows, TW_F32, job->parts);
        tw_draft_store(&d, &sums, tw_draft_load(&d, &whole->operands[i], TW_F32));
        parts[i] = load_parts(job, sums, TW_F32);
    }
    tw_draft_end(job->mapper->arena, &d, last);
    int top = tw_draft_reduce(merge, TW_REDUCE_MAX, parts[TW_CARRY_LARGEST]);
    int weight = tw_draft_map(merge, TW_FN_EXP,
                              tw_draft_map(merge, TW_FN_SUB, parts[TW_CARRY_LARGEST], top), 0);
    job->epilogue.copies[TW_CARRY_LARGEST] = top + 1;
    for (int i = TW_CARRY_TOTAL; i < TW_CARRIES; i++)
        job->epilogue.copies[i] =
            tw_draft_reduce(merge, TW_REDUCE_SUM,
                            tw_draft_map(merge, TW_FN_MUL, parts[i], weight)) +
            1;
}

bool tw_split_sum(tw_mapper *mapper, const tw_group *group, int64_t parts, tw_group stages[2]) {
    int axis = tw_sum_axis(group);
    if (axis < 0)
        return false;
    int64_t extent = tw_root_of(group)->axes[axis].extent, span = tw_ceil_div(extent, parts);
    int64_t granule = tw_granule(tw_root_of(group), axis);
    if (span > granule || tw_mesh_of(mapper->chip))
        span = tw_round_up(span, granule);
    splitting job = {mapper, .parts = tw_ceil_div(extent, span)};
    if (job.parts < 2 || group->works[group->count - 1].rank == TW_MAX_AXES)
        return false;
    stages[0] = tw_group_copy(mapper->arena, group);
    tw_map_work *last = &stages[0].works[group->count - 1], *root = last - group->carries;
    if (group->carries)
        split_softmax(&job, last);
    else if (last->kind == TW_NEST_CONTRACTION)
        split_product(&job, last);
    else
        split_reduction(&job, last);
    root->sum_axis = axis;
    root->sum_span = span;
    tw_draft_copy_stores(&job.merge, &job.epilogue);
    stages[1] = tw_alone(TW_NEW(mapper->arena, tw_map_work, 1));
    return tw_draft_end(mapper->arena, &job.merge, stages[1].works);
}
