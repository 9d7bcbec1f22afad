/* Bringing works into step: their axes are cut until each reader's fall within its writer's, and
 * then the last work's loops are followed back through the links. */
#include "map/group/group.h"

#include "base/divisors.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const tw_link_scope *scope;
    tw_map_work *works;
    int count, link_count;
    tw_group_link links[TW_MOST_LINKS];
    /* By producer: its axes that windows slide along, and those within patches. */
    unsigned slid[TW_MOST_WORKS], in_patches[TW_MOST_WORKS];
    int64_t units[TW_MAX_AXES];
} linker;

static tw_work_operand *written(const linker *job, const tw_group_link *link) {
    return &job->works[link->producer].operands[link->output];
}

static tw_work_operand *read(const linker *job, const tw_group_link *link) {
    return &job->works[link->consumer].operands[link->input];
}

/* Gives false if the value has several writers, or is written after it is read. */
static bool add_link(linker *job, int consumer, int input) {
    int value = job->works[consumer].operands[input].value, writers = 0;
    for (int producer = 0; producer < job->count; producer++)
        for (int output = 0; output < job->works[producer].operand_count; output++) {
            const tw_work_operand *operand = &job->works[producer].operands[output];
            if (operand->use != TW_USE_OUTPUT || operand->value != value)
                continue;
            if (writers++ || producer > consumer || job->link_count == TW_MOST_LINKS)
                return false;
            job->links[job->link_count++] = (tw_group_link){
                .producer = producer, .output = output, .consumer = consumer, input};
        }
    return true;
}

static bool find_links(linker *job) {
    for (int i = 0; i < job->count; i++)
        for (int j = 0; job->works[i].operands[j].use != TW_USE_OUTPUT; j++)
            if (!add_link(job, i, j))
                return false;
    unsigned feeding = 1U << (job->count - 1);
    for (int i = 0; i < job->link_count; i++)
        feeding |= (unsigned)(job->links[i].producer < job->links[i].consumer)
                   << job->links[i].producer;
    return feeding == (1U << job->count) - 1;
}

/* Where the dimension that a stride walks begins. One that skips elements, as a strided
 * convolution's does, still belongs to the tensor's dimension. */
static int64_t start_of(const linker *job, const tw_work_operand *operand, int64_t stride) {
    tw_id node = job->scope->values->items[operand->value].node;
    if (node == TW_NONE)
        return stride;
    const tw_type *type = &tw_node_at(job->scope->graph, node)->type;
    int64_t start = 1;
    for (int dim = type->rank - 1; dim >= 0 && start * type->dims[dim] <= stride; dim--)
        start *= type->dims[dim];
    for (int axis = 0; axis < TW_MAX_AXES; axis++)
        if (llabs(operand->access.strides[axis]) >= start &&
            llabs(operand->access.strides[axis]) < stride)
            return stride;
    return start;
}

/* A cut that fails only leaves the two unmatched there, which `locate` then judges. */
static void cut_alike(const linker *job, const tw_group_link *link) {
    tw_map_work *producer = &job->works[link->producer], *consumer = &job->works[link->consumer];
    const tw_access *from = &written(job, link)->access, *to = &read(job, link)->access;
    for (int axis = 0; axis < consumer->rank; axis++)
        tw_work_cut(producer, from, start_of(job, read(job, link), llabs(to->strides[axis])));
    for (int axis = 0; axis < producer->rank; axis++)
        tw_work_cut(consumer, to, from->strides[axis]);
}

static void cut_all(const linker *job) {
    for (int before = -1, axes = 0; axes != before;) {
        for (int i = 0; i < job->link_count; i++)
            cut_alike(job, &job->links[i]);
        before = axes;
        axes = 0;
        for (int i = 0; i < job->count; i++)
            axes += job->works[i].rank;
    }
    for (int i = 0; i < job->count; i++)
        tw_work_analyse(&job->works[i]);
}

/* Whether it writes each element of its value once. */
static bool is_dense(const linker *job, const tw_map_work *work, const tw_work_operand *output) {
    int64_t elements = 1;
    for (int i = output->dim_count - 1; i >= 0; i--) {
        if (output->access.strides[output->dims[i]] != elements)
            return false;
        elements *= work->axes[output->dims[i]].extent;
    }
    return !output->access.offset && elements == job->scope->values->items[output->value].elements;
}

/* Gives the producer's axis `dim` the consumer's axes that walk from stride `unit` up to its end.
 * Gives false if one of them would run past that end. */
static bool locate_along(const linker *job, tw_group_link *link, int dim, int64_t unit) {
    const tw_work_operand *to = read(job, link);
    link->patches[dim] = written(job, link)->access.strides[dim] / unit;
    int64_t extent = link->patches[dim] * job->works[link->producer].axes[dim].extent;
    int64_t low = link->starts[dim] = to->access.offset / unit % extent, high = low;
    for (const int *axis = to->dims; axis < to->dims + to->dim_count; axis++) {
        const tw_axis *facts = &job->works[link->consumer].axes[*axis];
        int64_t step = to->access.strides[*axis] / unit;
        if (step % extent == 0)
            continue;
        if (facts->role == TW_AXIS_WINDOW &&
            (step != 1 || facts->extent != extent || facts->window.stride < 0))
            return false;
        link->axes[*axis] = dim;
        link->steps[*axis] = step;
        *(step < 0 ? &low : &high) += step * (facts->extent - 1);
    }
    return low >= 0 && high < extent;
}

/* Finds the producer's axis that each of the consumer's walks. Where no cut could match them, as
 * along a window, an inner axis of the producer counts as a patch of the next. */
static bool locate(linker *job, tw_group_link *link) {
    const tw_work_operand *from = written(job, link), *to = read(job, link);
    if (!is_dense(job, &job->works[link->producer], from))
        return false;
    memset(link->axes, -1, sizeof link->axes);
    int64_t unit = 1;
    for (int i = from->dim_count - 1; i >= 0; i--) {
        int dim = from->dims[i];
        if (locate_along(job, link, dim, unit)) {
            unit = from->access.strides[dim] * job->works[link->producer].axes[dim].extent;
        } else if (i == 0) {
            return false;
        } else {
            job->in_patches[link->producer] |= 1U << dim;
            link->starts[dim] = 0;
        }
    }
    for (const int *axis = to->dims; axis < to->dims + to->dim_count; axis++) {
        if (link->axes[*axis] < 0)
            return false;
        job->slid[link->producer] |= (to->access.windows >> *axis & 1) << link->axes[*axis];
    }
    /* A window's border would part the rows of a patch. */
    return !(job->slid[link->producer] & job->in_patches[link->producer]);
}

/* The consumer's axis of the link that moves with one of its loops, or -1. Others may walk the same
 * axis of the producer in smaller steps, as a pooling's taps do. */
static int follow(const linker *job, const tw_group_link *link, int loop) {
    const tw_map_work *consumer = &job->works[link->consumer];
    int found = -1;
    for (int axis = 0; axis < consumer->rank; axis++) {
        const tw_axis *facts = &consumer->axes[axis];
        bool slides = facts->role == TW_AXIS_WINDOW && facts->position == loop;
        if (link->axes[axis] < 0 || (axis != loop && !slides))
            continue;
        if (found >= 0 || link->steps[axis] < 0)
            return -1;
        found = axis;
    }
    for (int axis = 0; found >= 0 && axis < consumer->rank; axis++)
        if (axis != found && link->axes[axis] == link->axes[found] &&
            (link->steps[axis] < 0 || link->steps[axis] >= link->steps[found]))
            return -1;
    return found;
}

/* Gives each work's axis that follows one of the last work's, if all have one that they keep.
 * Returns how many indices of the last work's make whole patches in all works, or else 0. */
static int64_t trace(const linker *job, int last_axis, int *axes) {
    int64_t scales[TW_MOST_WORKS] = {0};
    axes[job->count - 1] = last_axis;
    scales[job->count - 1] = 1;
    for (const tw_group_link *link = job->links + job->link_count; link-- > job->links;) {
        int walker = follow(job, link, axes[link->consumer]);
        if (walker < 0)
            return 0;
        const tw_axis *facts = &job->works[link->consumer].axes[walker];
        int64_t step = facts->role == TW_AXIS_WINDOW ? facts->window.stride : link->steps[walker];
        int axis = link->axes[walker];
        int64_t patch = link->patches[axis];
        int64_t widening = patch / tw_greatest_divisor(scales[link->consumer] * step, patch);
        for (int i = 0; i < job->count; i++)
            scales[i] *= widening;
        int64_t scale = scales[link->consumer] * step / patch;
        if (job->works[link->producer].axes[axis].role != TW_AXIS_KEPT || scale > TW_MAX_ELEMENTS ||
            (scales[link->producer] &&
             (scales[link->producer] != scale || axes[link->producer] != axis)))
            return 0;
        axes[link->producer] = axis;
        scales[link->producer] = scale;
    }
    return scales[job->count - 1];
}

/* The loops nest as the first work's axes do, which puts a product's batches outside. */
static void share_loops(linker *job) {
    const tw_map_work *last = &job->works[job->count - 1];
    for (int i = 0; i < job->count; i++) {
        job->works[i].shared_count = 0;
        memset(job->works[i].shared, 0, sizeof job->works[i].shared);
    }
    int first = 0;
    while (job->links[first].producer)
        first++;
    const int64_t *strides = written(job, &job->links[first])->access.strides;
    for (int axis = 0, axes[TW_MOST_WORKS] = {0}; axis < last->loop_rank; axis++) {
        int64_t unit = last->axes[axis].role == TW_AXIS_KEPT ? trace(job, axis, axes) : 0;
        if (!unit)
            continue;
        int place = job->works->shared_count;
        for (; place && strides[job->works->shared[place - 1]] < strides[axes[0]]; place--)
            job->units[place] = job->units[place - 1];
        job->units[place] = unit;
        for (tw_map_work *work = job->works; work < job->works + job->count; work++) {
            memmove(&work->shared[place + 1], &work->shared[place],
                    (size_t)(work->shared_count++ - place) * sizeof(int));
            work->shared[place] = axes[work - job->works];
        }
    }
}

/* Makes the work store an output's value once more. Returns the new operand, or -1. */
static int repeat_output(tw_arena *arena, tw_map_work *work, int output) {
    tw_formula *formula = &work->formula;
    if (work->operand_count == TW_MOST_OPERANDS || formula->count == TW_MAX_STEPS)
        return -1;
    tw_step *steps = TW_NEW(arena, tw_step, formula->count + 1), *store = steps;
    memcpy(steps, formula->steps, (size_t)formula->count * sizeof *steps);
    while (store->kind != TW_STEP_STORE ||
           tw_work_output(work) + store->operand != &work->operands[output])
        store++;
    steps[formula->count] = *store;
    steps[formula->count++].operand = formula->outputs++;
    formula->steps = steps;
    tw_work_operand *operands = TW_NEW(arena, tw_work_operand, work->operand_count + 1);
    memcpy(operands, work->operands, (size_t)work->operand_count * sizeof *operands);
    operands[work->operand_count] = operands[output];
    work->operands = operands;
    return work->operand_count++;
}

static bool is_needed_outside(const linker *job, int value) {
    if (!job->scope->accesses)
        return false;
    int inside = 1;
    for (int i = 0; i < job->link_count; i++)
        inside += read(job, &job->links[i])->value == value;
    return job->scope->values->items[value].role != TW_BUFFER_TEMPORARY ||
           job->scope->accesses[value] > inside;
}

/* A ring has one reader and a border one value, so only plain readers in formulas share a store. */
static bool can_share_store(const linker *job, const tw_group_link *link) {
    return read(job, link)->use == TW_USE_INPUT && !read(job, link)->padded;
}

static bool give_store(linker *job, tw_group_link *link) {
    int value = read(job, link)->value;
    for (const tw_group_link *other = job->links; other < link; other++)
        if (read(job, other)->value == value && can_share_store(job, other) &&
            can_share_store(job, link)) {
            link->output = other->output;
            return true;
        }
    if (written(job, link)->chained || is_needed_outside(job, value))
        link->output = repeat_output(job->scope->arena, &job->works[link->producer], link->output);
    return link->output >= 0;
}

static void chain(tw_work_operand *operand, tw_dtype dtype) {
    operand->chained = true;
    operand->replicated = false;
    operand->memory = TW_SCRATCHPAD;
    operand->dtype = dtype;
    operand->layout = (tw_buffer_layout){0};
}

static bool chain_operands(linker *job) {
    for (int i = 0; i < job->count; i++)
        for (int j = 0; j < job->works[i].operand_count; j++)
            job->works[i].operands[j].chained = false;
    for (tw_group_link *link = job->links; link < job->links + job->link_count; link++) {
        if (!give_store(job, link))
            return false;
        /* Halos and borders would begin in the middle of a block format's blocks. */
        tw_dtype dtype = read(job, link)->dtype;
        bool is_plain_factor =
            read(job, link)->use <= TW_USE_B && job->count <= 3 && !read(job, link)->access.windows;
        dtype = tw_dtypes[dtype].block && !is_plain_factor ? TW_BF16 : dtype;
        chain(written(job, link), dtype);
        chain(read(job, link), dtype);
    }
    for (int i = 0; i < job->count; i++)
        tw_work_analyse(&job->works[i]);
    return true;
}

bool tw_link_works(const tw_link_scope *scope, const tw_map_work *works, int count,
                   tw_group *group) {
    if (count > TW_MOST_WORKS)
        return false;
    const tw_layer *layers = scope->graph->layers.items;
    linker job = {scope, TW_NEW(scope->arena, tw_map_work, count), .count = count};
    for (int i = 0; i < count; i++) {
        if (works[i].kind >= TW_NEST_INDEXED ||
            layers[works[i].layer].section != layers[works->layer].section)
            return false;
        job.works[i] = tw_work_copy(scope->arena, &works[i]);
    }
    if (!find_links(&job))
        return false;
    cut_all(&job);
    for (int i = 0; i < job.link_count; i++)
        if (!locate(&job, &job.links[i]))
            return false;
    share_loops(&job);
    if (!chain_operands(&job))
        return false;
    *group = (tw_group){count, job.works, job.link_count,
                        TW_CLONE(scope->arena, job.links, job.link_count),
                        .loop_count = job.works->shared_count};
    memcpy(group->units, job.units, sizeof job.units);
    return true;
}
