/* The elements that an operation touches: in one iteration, where its regions must not collide, and
 * over a whole cell, which is kept for the stage. */
#include "tile/verify/explorer.h"

#define LONGEST_SEARCHED_BODY 1024 /* statements; every write searches them all */

/* At its largest within the cell. An axis with no stride counts only if its bit is in `repeating`.
 */
static void add_region(const tw_explorer *e, const tw_extent_of_use *found, unsigned repeating,
                       tw_set_builder *set) {
    const tw_region_span *spans = found->use.region->spans;
    for (int axis = 0; axis < found->use.region->rank; axis++) {
        bool is_place = found->is_indexed && axis == e->statement->copy->indexed.axis;
        if (spans[axis].stride || (repeating >> axis & 1 && !is_place))
            tw_set_add_axis(set, tw_linear_range(e->cell, &found->extents[axis]).high,
                            spans[axis].stride);
    }
}

static void add_indices(const tw_explorer *e, const tw_extent_of_use *found, tw_set_builder *set) {
    if (found->is_indexed)
        tw_set_add_axis(set, e->statement->copy->indexed.limit, e->statement->copy->indexed.stride);
}

static void add_cell(const tw_cell *cell, const tw_linear *offset, tw_set_builder *set) {
    for (int k = 0; k < cell->rank; k++)
        tw_set_add_axis(set, cell->coordinates[k].count, offset->slopes[k]);
}

static unsigned strided_axes(const tw_region *region) {
    unsigned axes = 0;
    for (int axis = 0; axis < region->rank; axis++)
        axes |= (unsigned)(region->spans[axis].stride != 0) << axis;
    return axes;
}

/* A bit for each axis whose every position is a write of its own. A formula writes only once along
 * the axes of a row in which the value that it stores cannot change. */
static unsigned separate_axes(const tw_explorer *e, const tw_extent_of_use *found) {
    if (e->statement->kind != TW_DO_VECTOR)
        return ~0U;
    const tw_vector_op *op = e->statement->vector;
    unsigned separate = (1U << (found->use.region->rank - op->row_rank)) - 1;
    unsigned changes[TW_MAX_STEPS];
    for (int i = 0; i < op->formula.count; i++) {
        const tw_step *step = &op->formula.steps[i];
        changes[i] = step->kind == TW_STEP_LOAD   ? strided_axes(&op->inputs[step->operand])
                     : step->kind == TW_STEP_SCAN ? ~0U
                                                  : 0;
        for (int k = 0; step->kind != TW_STEP_REDUCE && k < tw_step_arity(step); k++)
            changes[i] |= changes[step->args[k]];
        if (step->kind == TW_STEP_STORE && &op->outputs[step->operand] == found->use.region)
            separate |= changes[i];
    }
    return separate;
}

static bool fix_extents(tw_explorer *e, const tw_extent_of_use *found) {
    for (int axis = 0; axis < found->use.region->rank; axis++)
        if (!tw_cell_make_constant(e->cell, &found->extents[axis]))
            return false;
    return true;
}

static bool same_elements(const tw_explorer *e, const tw_extent_of_use *a,
                          const tw_extent_of_use *b) {
    const tw_region *left = a->use.region, *right = b->use.region;
    bool same = !a->is_empty && !b->is_empty && left->rank == right->rank && !a->is_indexed &&
                !b->is_indexed && tw_linear_equal(e->cell, &a->offset, &b->offset);
    for (int axis = 0; same && axis < left->rank; axis++)
        same = tw_linear_equal(e->cell, &a->extents[axis], &b->extents[axis]) &&
               (left->spans[axis].stride == right->spans[axis].stride ||
                tw_linear_range(e->cell, &a->extents[axis]).high == 1);
    return same;
}

static bool check_writes_once(tw_explorer *e, const tw_extent_of_use *found) {
    tw_set_builder builder;
    tw_set_begin(&builder, 0);
    add_region(e, found, separate_axes(e, found), &builder);
    if (!builder.repeats && builder.rank < 2)
        return true;
    tw_set set = tw_set_finish(&e->v->space, &builder);
    if (!builder.repeats && tw_sets_repeated(&e->v->space, &set, 1) == TW_NO_ELEMENT)
        return true;
    return fix_extents(e, found) &&
           TW_CELL_FAULT(e, "its strides make it write some element of '%s' twice",
                         tw_buffer_at(e->v, found->use.region->buffer)->name);
}

static bool loads_before_storing(const tw_formula *formula, int input, int output) {
    bool stored = false;
    for (int i = 0; i < formula->count; i++) {
        const tw_step *step = &formula->steps[i];
        stored |= step->kind == TW_STEP_STORE && step->operand == output;
        if (stored && step->kind == TW_STEP_LOAD && step->operand == input)
            return false;
    }
    return true;
}

static bool works_in_place(const tw_explorer *e, int read, int write) {
    const tw_statement *statement = e->statement;
    if (e->uses[read]->use.writes || !same_elements(e, e->uses[read], e->uses[write]))
        return false;
    if (statement->kind == TW_DO_VECTOR)
        return loads_before_storing(&statement->vector->formula, read,
                                    write - statement->vector->formula.inputs);
    return statement->kind == TW_DO_COPY && !statement->copy->indices;
}

static bool check_apart(tw_explorer *e, const tw_extent_of_use *a, const tw_extent_of_use *b) {
    tw_linear distance = a->offset;
    tw_linear_add(e->cell, &distance, &b->offset, -1);
    tw_set_builder builders[2];
    tw_set sets[2];
    for (int i = 0; i < 2; i++) {
        tw_set_begin(&builders[i], i ? 0 : distance.constant);
        add_region(e, i ? b : a, 0, &builders[i]);
        add_indices(e, i ? b : a, &builders[i]);
        if (i == 0)
            add_cell(e->cell, &distance, &builders[i]);
        sets[i] = tw_set_finish(&e->v->space, &builders[i]);
    }
    int64_t element = tw_sets_common(&e->v->space, &sets[0], 1, &sets[1], 1);
    if (element == TW_NO_ELEMENT)
        return true;
    return fix_extents(e, a) && fix_extents(e, b) && tw_cell_make_constant(e->cell, &distance) &&
           TW_CELL_FAULT(
               e, "it writes %s, which another of its regions also uses",
               tw_describe_element(e->v, b->use.region->buffer, element + b->offset.constant));
}

bool tw_check_overlaps(tw_explorer *e) {
    for (int i = 0; i < e->use_count; i++) {
        const tw_extent_of_use *write = e->uses[i];
        if (!write->use.writes || write->is_empty)
            continue;
        if (!check_writes_once(e, write))
            return false;
        for (int k = 0; k < i; k++)
            if (e->uses[k]->use.region->buffer == write->use.region->buffer &&
                !e->uses[k]->is_empty && !works_in_place(e, k, i) &&
                !check_apart(e, e->uses[k], write))
                return false;
    }
    return true;
}

static uint32_t variables_of(const tw_region *region) {
    uint32_t variables = region->offset->variables;
    for (int axis = 0; axis < region->rank; axis++)
        variables |= region->spans[axis].extent->variables;
    return variables;
}

/* Whether a write in the enclosing block number `level` ran on the first trip of some loop that is
 * now past it, with the very region that it has now. */
static bool ran_on_a_first_trip(tw_explorer *e, int level, const tw_region *write, bool *ran) {
    uint32_t moving = variables_of(write);
    int loops = 0;
    for (int i = 0; i <= level; i++)
        loops += e->blocks.items[i]->kind == TW_DO_FOR;
    for (int i = level; i >= 0 && !*ran; i--) {
        const tw_statement *block = e->blocks.items[i];
        int variable = block->kind == TW_DO_FOR ? TW_VAR_LOOP + --loops : -1;
        struct tw_expr_node index = {.kind = TW_EXPR_VARIABLE, .value = variable};
        if (variable >= 0 && !(moving >> variable & 1) && !tw_cell_decide(e->cell, &index, ran))
            return false;
        moving |= block->block.amount->variables;
    }
    return true;
}

/* Whether this core has already written these very elements, as it has with partial sums. */
static bool find_earlier_write(tw_explorer *e, const tw_extent_of_use *now, bool *found) {
    if (!e->spare)
        e->spare = TW_NEW(e->v->arena, tw_extent_of_use, 1);
    for (int level = e->blocks.count - 1; level >= 0; level--) {
        const tw_statements *body = &e->blocks.items[level]->block.body;
        if (body->count > LONGEST_SEARCHED_BODY)
            continue;
        e->v->space.budget -= body->count;
        for (int i = 0; i < body->count; i++) {
            tw_use uses[TW_MAX_USES];
            for (int k = 0, count = tw_uses(&body->items[i], uses); k < count; k++) {
                bool ran = false;
                if (!uses[k].writes || uses[k].region->buffer != now->use.region->buffer)
                    continue;
                if (!ran_on_a_first_trip(e, level, uses[k].region, &ran) ||
                    (ran && !tw_evaluate_use(e, uses[k], e->spare)))
                    return false;
                if ((*found = ran && same_elements(e, now, e->spare)))
                    return true;
            }
        }
    }
    return true;
}

/* Moves the offset to the first core that is written or read, and adds the rest as axes. */
static bool add_cores(tw_explorer *e, const tw_extent_of_use *found, tw_linear *offset,
                      tw_set_builder *set) {
    static const struct tw_expr_node own_core = {.kind = TW_EXPR_VARIABLE, .value = TW_VAR_CORE};
    int64_t step = tw_core_step(tw_buffer_at(e->v, found->use.region->buffer));
    tw_linear core;
    if (!found->use.writes || e->statement->kind != TW_DO_COPY || !e->statement->copy->receivers) {
        tw_cell_evaluate(e->cell, &own_core, &core);
        tw_linear_add(e->cell, offset, &core, step);
        return true;
    }
    for (int i = 0; i < 2; i++, step *= e->v->stage->grid_x) {
        tw_linear others = e->receivers[i + 2];
        tw_linear_add(e->cell, &others, &e->receivers[i], -1);
        if (!tw_cell_make_constant(e->cell, &others))
            return false;
        tw_linear_add(e->cell, offset, &e->receivers[i], step);
        tw_set_add_axis(set, others.constant + 1, step);
    }
    return true;
}

typedef struct {
    bool is_read, is_written, repeats;
    tw_set set;
} footprint;

static bool find_accesses(tw_explorer *e, const tw_extent_of_use *found, footprint *print) {
    int buffer = found->use.region->buffer;
    const tw_buffer_facts *facts = &e->v->facts[buffer];
    if (found->is_empty || tw_buffer_at(e->v, buffer)->role == TW_BUFFER_RING ||
        (!facts->now.is_written && tw_is_wholly_written(e->v, buffer)))
        return true;
    bool is_revisit = false;
    if (facts->now.is_written && facts->now.is_in_order &&
        !find_earlier_write(e, found, &is_revisit))
        return false;
    if (is_revisit)
        return true;
    print->is_written = found->use.writes;
    print->is_read = !found->use.writes;
    return print->is_read || e->statement->kind != TW_DO_MATMUL ||
           tw_cell_decide(e->cell, e->statement->matmul->accumulate, &print->is_read);
}

static bool measure(tw_explorer *e, const tw_extent_of_use *found, footprint *print) {
    tw_set_builder set;
    tw_linear offset = found->offset;
    tw_set_begin(&set, 0);
    if (!fix_extents(e, found) || !add_cores(e, found, &offset, &set))
        return false;
    set.start += offset.constant;
    add_region(e, found, 0, &set);
    add_indices(e, found, &set);
    add_cell(e->cell, &offset, &set);
    print->repeats = set.repeats;
    print->set = tw_set_finish(&e->v->space, &set);

    int buffer = found->use.region->buffer;
    const tw_buffer_facts *facts = &e->v->facts[buffer];
    if (facts->now.is_written)
        return true;
    print->is_read = false; /* this stage does not write the buffer, so the read is checked now */
    int64_t element =
        tw_sets_missing(&e->v->space, &print->set, 1, facts->written.items, facts->written.count);
    return element == TW_NO_ELEMENT || (tw_cell_make_constant(e->cell, &offset) &&
                                        TW_CELL_FAULT(e, "reads %s, which nothing has written",
                                                      tw_describe_element(e->v, buffer, element)));
}

bool tw_note_footprints(tw_explorer *e) {
    footprint prints[TW_MAX_USES];
    for (int i = 0; i < e->use_count; i++) {
        prints[i] = (footprint){0};
        if (!find_accesses(e, e->uses[i], &prints[i]) ||
            ((prints[i].is_read || prints[i].is_written) && !measure(e, e->uses[i], &prints[i])))
            return false;
    }
    for (int i = 0; i < e->use_count; i++) {
        tw_buffer_facts *facts = &e->v->facts[e->uses[i]->use.region->buffer];
        if (prints[i].is_read)
            TW_PUSH(e->v->arena, facts->now.reads, prints[i].set);
        if (!prints[i].is_written)
            continue;
        facts->now.is_followed |= prints[i].repeats;
        TW_PUSH(e->v->arena, facts->now.writes, prints[i].set);
        if (!e->uses[i]->is_indexed)
            TW_PUSH(e->v->arena, facts->now.certain, prints[i].set);
    }
    return true;
}
