/* Copies, matmuls and vector operations, as calls of kernels. */
#include "tile/execute/machine.h"

#include "base/integer.h"
#include "graph/evaluate.h"
#include "kernels/copy.h"

typedef struct {
    tw_machine *machine;
    int core;
    tw_stream stream;
    const int64_t *values;
} place;

typedef struct {
    tw_view view;
    tw_box box;
    bool is_empty;
} block;

static block resolve(const place *at, const tw_region *region) {
    block found = {.box.rank = region->rank};
    found.view.operand.data = tw_held_slot(at->machine, region->buffer, at->core, at->stream);
    found.view.operand.dtype = at->machine->storage[region->buffer].dtype;
    found.view.storage = &at->machine->storage[region->buffer];
    found.view.offset = tw_expr_value(region->offset, at->values);
    for (int axis = 0; axis < region->rank; axis++) {
        found.box.extents[axis] = tw_expr_value(region->spans[axis].extent, at->values);
        found.view.operand.strides[axis] = region->spans[axis].stride;
        found.is_empty |= found.box.extents[axis] < 1;
    }
    return found;
}

static block slice(block whole, int axis, int64_t start, int64_t count) {
    whole.view.offset += start * whole.view.operand.strides[axis];
    whole.box.extents[axis] = count;
    whole.is_empty |= count < 1;
    return whole;
}

static void fill(tw_machine *machine, block target, tw_scalar value) {
    if (target.is_empty)
        return;
    tw_operand operand = tw_view_operand(&target.view);
    tw_fill(machine->cpu, &target.box, &operand, value);
}

/* Fills the padding around `inner`, and returns the part of the target that `inner` takes. */
static block pad(const place *at, const tw_copy_op *op, block to, const tw_box *inner) {
    for (int axis = 0; axis < to.box.rank; axis++) {
        int64_t start = tw_expr_value(op->before[axis], at->values);
        int64_t end = start + inner->extents[axis];
        fill(at->machine, slice(to, axis, 0, start), op->padding);
        fill(at->machine, slice(to, axis, end, to.box.extents[axis] - end), op->padding);
        to = slice(to, axis, start, inner->extents[axis]);
    }
    return to;
}

static tw_status copy_indexed(const place *at, const tw_copy_op *op, const block *to,
                              const block *from, tw_error *err) {
    block indices = resolve(at, op->indices);
    const tw_operand *list = &indices.view.operand;
    for (int64_t j = 0; j < indices.box.extents[0]; j++) {
        int64_t index;
        TW_TRY(tw_read_index(list->dtype, list->data, indices.view.offset + j * list->strides[0],
                             op->indexed.limit, &index, err));
        block target = slice(*to, op->indexed.axis, j, 1);
        block source = slice(*from, op->indexed.axis, j, 1);
        (op->indexed.scatters ? &target : &source)->view.offset += index * op->indexed.stride;
        tw_view_copy(at->machine, &source.box, &target.view, &source.view);
    }
    return TW_OK;
}

static tw_status deliver(const place *at, const tw_copy_op *op, block to, const block *from,
                         tw_error *err) {
    if (from->is_empty) {
        fill(at->machine, to, op->padding);
        return TW_OK;
    }
    if (op->before)
        to = pad(at, op, to, &from->box);
    if (op->indices)
        return copy_indexed(at, op, &to, from, err);
    tw_view_copy(at->machine, &from->box, &to.view, &from->view);
    return TW_OK;
}

static tw_status copy(const place *at, const tw_stage *stage, const tw_copy_op *op, tw_error *err) {
    block to = resolve(at, &op->to), from = resolve(at, &op->from);
    if (to.is_empty)
        return TW_OK;
    if (!op->receivers)
        return deliver(at, op, to, &from, err);
    tw_core_box cores = tw_receivers_at(op->receivers, at->values);
    uint8_t *own = to.view.operand.data;
    for (int64_t y = cores.y0; y <= cores.y1; y++) {
        for (int64_t x = cores.x0; x <= cores.x1; x++) {
            to.view.operand.data = own + (y * stage->grid_x + x - at->core) *
                                             at->machine->storage[op->to.buffer].core_bytes;
            TW_TRY(deliver(at, op, to, &from, err));
        }
    }
    return TW_OK;
}

/* An array takes codes of its own width as they are, and applies their scales to the sums. */
static tw_dtype factor_type(tw_dtype precision, const block *a, const block *b) {
    int bits = tw_dtypes[precision].bits;
    if (bits <= 8 && tw_dtypes[a->view.storage->format].bits <= bits &&
        tw_dtypes[b->view.storage->format].bits <= bits)
        return TW_F32;
    return tw_dtypes[precision].scale ? TW_BF16 : precision;
}

static void multiply(const place *at, const tw_matmul_op *op) {
    tw_machine *machine = at->machine;
    block a = resolve(at, &op->a), b = resolve(at, &op->b), c = resolve(at, &op->c);
    bool accumulates = tw_expr_value(op->accumulate, at->values) > 0;
    if (a.is_empty) {
        if (!accumulates)
            fill(machine, c, (tw_scalar){0});
        return;
    }
    tw_contraction job = {
        .box = a.box,
        .summed = op->summed,
        .a = tw_view_operand(&a.view),
        .b = tw_view_operand(&b.view),
        .c = tw_view_operand(&c.view),
        .accumulate = accumulates,
        .round_to = machine->options.exact_numerics ? TW_F32 : factor_type(op->precision, &a, &b),
    };
    tw_machine_multiply(machine, &job);
    tw_view_round(&c.view, &c.box);
}

static void map(const place *at, const tw_vector_op *op) {
    int inputs = op->formula.inputs, count = inputs + op->formula.outputs;
    block blocks[TW_MAX_USES];
    tw_operand operands[TW_MAX_USES];
    for (int i = 0; i < count; i++) {
        blocks[i] = resolve(at, i < inputs ? &op->inputs[i] : &op->outputs[i - inputs]);
        if (blocks[i].is_empty)
            return;
        operands[i] = tw_view_operand(&blocks[i].view);
    }
    tw_formula_run(at->machine->cpu, &op->formula, &blocks[0].box, op->row_rank, operands,
                   operands + inputs);
    for (int i = inputs; i < count; i++)
        tw_view_round(&blocks[i].view, &blocks[i].box);
}

tw_status tw_machine_perform(tw_machine *machine, const tw_stage *stage, int core,
                             const tw_statement *statement, tw_error *err) {
    place at = {machine, core, statement->stream,
                machine->cores[core].cursors[statement->stream].values};
    if (statement->kind == TW_DO_COPY)
        return copy(&at, stage, statement->copy, err);
    if (statement->kind == TW_DO_MATMUL)
        multiply(&at, statement->matmul);
    else
        map(&at, statement->vector);
    return TW_OK;
}
