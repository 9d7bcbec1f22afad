/* Each primitive on dense tensors, as calls of the kernels. */
#include "base/integer.h"
#include "graph/evaluate.h"
#include "graph/ops.h"
#include "kernels/contract.h"
#include "kernels/copy.h"
#include "kernels/formula.h"

#include <string.h>

static tw_box box_of(const tw_type *type) {
    tw_box box = {.rank = type->rank};
    memcpy(box.extents, type->dims, sizeof type->dims);
    return box;
}

/* Dimensions of size 1 get no stride, so that they broadcast. */
static tw_operand dense(const tw_type *type, void *data) {
    tw_operand operand = {.data = data, .dtype = type->dtype};
    tw_row_major_strides(type, operand.strides);
    for (int i = 0; i < type->rank; i++)
        operand.strides[i] *= type->dims[i] != 1;
    return operand;
}

static tw_operand operand_of(const tw_tensor *tensor) {
    return dense(&tensor->type, tensor->data);
}

/* Keeps every `step`th element of an axis, from `start`. */
static void narrow(tw_operand *operand, int axis, int64_t start, int64_t step) {
    operand->data =
        (char *)operand->data + start * operand->strides[axis] * tw_dtypes[operand->dtype].size;
    operand->strides[axis] *= step;
}

static void run_map(tw_cpu *cpu, tw_fn fn, const tw_box *box, const tw_operand *inputs,
                    const tw_operand *output) {
    int arity = tw_fns[fn].arity;
    tw_step steps[5];
    for (int i = 0; i < arity; i++)
        steps[i] = (tw_step){.kind = TW_STEP_LOAD, .dtype = inputs[i].dtype, .operand = i};
    steps[arity] =
        (tw_step){.kind = TW_STEP_MAP, .dtype = output->dtype, .fn = fn, .args = {0, 1, 2}};
    steps[arity + 1] = (tw_step){.kind = TW_STEP_STORE, .dtype = output->dtype, .args = {arity}};
    tw_formula_run(cpu, &(tw_formula){steps, arity + 2, arity, 1}, box, 0, inputs, output);
}

tw_status tw_compute_iota(tw_cpu *cpu, const tw_node *node, const tw_tensor *args, void *result,
                          tw_error *err) {
    (void)cpu, (void)args, (void)err;
    int64_t strides[TW_MAX_RANK];
    tw_row_major_strides(&node->type, strides);
    for (int64_t i = 0, count = tw_elements(&node->type); i < count; i++) {
        int64_t index = i / strides[node->axis] % node->type.dims[node->axis];
        tw_store_scalar(node->type.dtype, result, i, tw_scalar_of(node->type.dtype, (double)index));
    }
    return TW_OK;
}

tw_status tw_compute_map(tw_cpu *cpu, const tw_node *node, const tw_tensor *args, void *result,
                         tw_error *err) {
    (void)err;
    tw_operand inputs[3] = {0}, output = dense(&node->type, result);
    tw_box box = box_of(&node->type);
    for (int i = 0; i < node->arg_count; i++)
        inputs[i] = operand_of(&args[i]);
    run_map(cpu, node->fn, &box, inputs, &output);
    return TW_OK;
}

tw_status tw_compute_reduce(tw_cpu *cpu, const tw_node *node, const tw_tensor *args, void *result,
                            tw_error *err) {
    (void)err;
    const tw_type *type = &args[0].type;
    tw_operand from = operand_of(&args[0]), to = dense(&node->type, result);
    tw_operand input = from, output = to;
    int row_rank = __builtin_popcount(node->reduce.axes);
    tw_box box = {.rank = type->rank};
    for (int i = 0, kept = 0, row = type->rank - row_rank; i < type->rank; i++) {
        int axis = node->reduce.axes >> i & 1 ? row++ : kept++;
        box.extents[axis] = type->dims[i];
        input.strides[axis] = from.strides[i];
        output.strides[axis] = to.strides[i];
    }
    tw_step steps[] = {
        {.kind = TW_STEP_LOAD, .dtype = type->dtype},
        {.kind = node->op == TW_OP_SCAN ? TW_STEP_SCAN : TW_STEP_REDUCE,
         .dtype = node->type.dtype,
         .reduction = node->reduce.kind},
        {.kind = TW_STEP_STORE, .dtype = node->type.dtype, .args = {1}},
    };
    tw_formula_run(cpu, &(tw_formula){steps, 3, 1, 1}, &box, row_rank, &input, &output);
    return TW_OK;
}

static void multiply(tw_cpu *cpu, const tw_node *node, const tw_tensor *args, tw_dtype round_to,
                     void *result) {
    int m = node->type.rank - 2, n = m + 1, k = m + 2;
    tw_contraction job = {.box = box_of(&node->type),
                          .summed = 1,
                          .a = operand_of(&args[0]),
                          .b = operand_of(&args[1]),
                          .c = dense(&node->type, result),
                          .round_to = round_to};
    job.box.extents[job.box.rank++] = args[0].type.dims[n];
    job.a.strides[k] = job.a.strides[n];
    job.b.strides[k] = job.b.strides[m];
    job.a.strides[n] = job.b.strides[m] = 0;
    tw_contract(cpu, &job);
}

/* Narrows an axis to the positions at which a tap meets a real element. False if there are none. */
static bool narrow_to_tap(const tw_window *w, int64_t tap, int64_t size, int axis, tw_box *box,
                          tw_operand *input, tw_operand *output) {
    int64_t shift = tap * w->dilation - w->before, period = 1;
    int64_t first = tw_max(tw_ceil_div(-shift, w->stride), 0);
    int64_t last =
        tw_min(tw_floor_div((size - 1) * w->spread - shift, w->stride), box->extents[axis] - 1);
    while (first <= last && (first * w->stride + shift) % w->spread != 0)
        first++;
    if (first > last)
        return false;
    while (first + period <= last && period * w->stride % w->spread != 0)
        period++;
    box->extents[axis] = (last - first) / period + 1;
    narrow(input, axis, (first * w->stride + shift) / w->spread,
           box->extents[axis] > 1 ? period * w->stride / w->spread : 0);
    narrow(output, axis, first, period);
    return true;
}

/* A depthwise convolution's tap is elementwise work, which is many times quicker as a formula. */
static void scale_channels(tw_cpu *cpu, const tw_contraction *job, const tw_tensor *weights,
                           int64_t tap) {
    int last = job->box.rank - 1;
    tw_operand factors = {
        (char *)weights->data + tap * job->box.extents[last] * sizeof(float), TW_F32, {0}};
    factors.strides[last] = 1;
    const tw_step steps[] = {
        {.kind = TW_STEP_LOAD, .dtype = TW_F32, .operand = 0},
        {.kind = TW_STEP_LOAD, .dtype = TW_F32, .operand = 1},
        {.kind = TW_STEP_LOAD, .dtype = TW_F32, .operand = 2},
        {.kind = TW_STEP_MAP, .dtype = TW_F32, .fn = TW_FN_MUL, .args = {0, 1}},
        {.kind = TW_STEP_MAP, .dtype = TW_F32, .fn = TW_FN_ADD, .args = {2, 3}},
        {.kind = TW_STEP_STORE, .dtype = TW_F32, .args = {4}}};
    tw_formula_run(cpu, &(tw_formula){steps, TW_LENGTH(steps), 3, 1}, &job->box, 0,
                   (tw_operand[]){job->a, factors, job->c}, &job->c);
}

/* Adds one tap's products, with the channel axis split into group, output and input channel. */
static void convolve_tap(tw_cpu *cpu, tw_contraction *job, const tw_tensor *weights, int64_t tap,
                         int64_t groups) {
    int group = weights->type.rank - 1;
    int64_t inputs = weights->type.dims[group - 1], outputs = weights->type.dims[group];
    if (inputs == 1 && outputs == groups && job->round_to == TW_F32 && job->a.dtype == TW_F32 &&
        weights->type.dtype == TW_F32 && job->c.dtype == TW_F32) {
        scale_channels(cpu, job, weights, tap);
        return;
    }
    const int64_t split[3][4] = {{groups, inputs, outputs / groups, outputs / groups},
                                 {outputs / groups, 0, 1, 1},
                                 {inputs, 1, outputs, 0}};
    job->b.dtype = weights->type.dtype;
    job->b.data = (char *)weights->data + tap * inputs * outputs * tw_dtypes[job->b.dtype].size;
    job->box.rank += 2;
    for (int i = 0; i < 3; i++) {
        job->box.extents[group + i] = split[i][0];
        job->a.strides[group + i] = split[i][1];
        job->b.strides[group + i] = split[i][2];
        job->c.strides[group + i] = split[i][3];
    }
    tw_contract(cpu, job);
}

static void slide(tw_cpu *cpu, const tw_node *node, const tw_tensor *args, tw_dtype round_to,
                  void *result) {
    const tw_window *along = node->window.along;
    tw_reduction kind = node->op == TW_OP_CONV ? TW_REDUCE_SUM : node->window.kind;
    tw_contraction whole = {.box = box_of(&node->type),
                            .summed = 1,
                            .a = operand_of(&args[0]),
                            .c = dense(&node->type, result),
                            .accumulate = true,
                            .round_to = round_to};
    tw_fill(cpu, &whole.box, &whole.c, tw_reduction_identity(kind, node->type.dtype));
    int64_t taps = tw_elements(&args[0].type) > 0;
    for (int i = 0; i < node->type.rank - 2; i++)
        taps = tw_mul_sat(taps, along[i].taps);
    for (int64_t tap = 0; tap < taps; tap++) {
        tw_contraction job = whole;
        bool meets = true;
        int64_t rest = tap;
        for (int axis = node->type.rank - 2; meets && axis > 0; axis--) {
            meets = narrow_to_tap(&along[axis - 1], rest % along[axis - 1].taps,
                                  args[0].type.dims[axis], axis, &job.box, &job.a, &job.c);
            rest /= along[axis - 1].taps;
        }
        if (meets && node->op == TW_OP_CONV)
            convolve_tap(cpu, &job, &args[1], tap, node->window.groups);
        else if (meets)
            run_map(cpu, tw_reductions[kind].combine, &job.box, (tw_operand[]){job.c, job.a},
                    &job.c);
    }
}

void tw_compute_rounded(tw_cpu *cpu, const tw_node *node, const tw_tensor *args, tw_dtype round_to,
                        void *result) {
    (node->op == TW_OP_MATMUL ? multiply : slide)(cpu, node, args, round_to, result);
}

tw_status tw_compute_sums(tw_cpu *cpu, const tw_node *node, const tw_tensor *args, void *result,
                          tw_error *err) {
    (void)err;
    tw_compute_rounded(cpu, node, args, TW_F32, result);
    return TW_OK;
}

tw_status tw_compute_view(tw_cpu *cpu, const tw_node *node, const tw_tensor *args, void *result,
                          tw_error *err) {
    (void)err;
    tw_operand whole = dense(node->op == TW_OP_RESHAPE ? &node->type : &args[0].type, args[0].data);
    tw_operand from = whole, to = dense(&node->type, result);
    tw_box box = box_of(&node->type);
    for (int i = 0; i < box.rank; i++) {
        if (node->op == TW_OP_TRANSPOSE)
            from.strides[i] = whole.strides[node->order[i]];
        else if (node->op == TW_OP_SLICE)
            narrow(&from, i, node->slice.start[i], node->slice.step[i]);
    }
    tw_copy(cpu, &box, &to, &from);
    return TW_OK;
}

tw_status tw_compute_pad(tw_cpu *cpu, const tw_node *node, const tw_tensor *args, void *result,
                         tw_error *err) {
    (void)err;
    tw_operand from = operand_of(&args[0]), to = dense(&node->type, result);
    tw_box whole = box_of(&node->type), part = box_of(&args[0].type);
    tw_fill(cpu, &whole, &to, node->pad.value);
    for (int i = 0; i < whole.rank; i++)
        narrow(&to, i, node->pad.before[i], node->pad.between[i] + 1);
    tw_copy(cpu, &part, &to, &from);
    return TW_OK;
}

tw_status tw_compute_concat(tw_cpu *cpu, const tw_node *node, const tw_tensor *args, void *result,
                            tw_error *err) {
    (void)err;
    tw_operand to = dense(&node->type, result);
    for (int i = 0; i < node->arg_count; i++) {
        tw_operand from = operand_of(&args[i]);
        tw_box box = box_of(&args[i].type);
        tw_copy(cpu, &box, &to, &from);
        narrow(&to, node->axis, box.extents[node->axis], 1);
    }
    return TW_OK;
}

tw_status tw_read_index(tw_dtype dtype, const void *indices, int64_t at, int64_t size,
                        int64_t *place, tw_error *err) {
    int64_t index = tw_load_scalar(dtype, indices, at).integer;
    bool is_signed = tw_dtypes[dtype].is_signed;
    if (index >= size || index < (is_signed ? -size : 0))
        return tw_fail(err, TW_BAD_INPUT,
                       is_signed ? "index %" PRId64 " is out of range for an axis of %" PRId64
                                 : "index %" PRIu64 " is out of range for an axis of %" PRId64,
                       index, size);
    *place = index < 0 ? index + size : index;
    return TW_OK;
}

tw_status tw_compute_indexed(tw_cpu *cpu, const tw_node *node, const tw_tensor *args, void *result,
                             tw_error *err) {
    bool gathers = node->op == TW_OP_GATHER;
    int axis = gathers ? node->axis : node->scatter.axis;
    tw_box slab = box_of(&node->type);
    slab.extents[axis] = 1;
    if (!gathers)
        memcpy(result, args[0].data, (size_t)tw_type_bytes(&node->type));
    for (int64_t j = 0; j < args[1].type.dims[0]; j++) {
        int64_t index = 0;
        TW_TRY(tw_read_index(args[1].type.dtype, args[1].data, j, args[0].type.dims[axis], &index,
                             err));
        tw_operand from = operand_of(&args[gathers ? 0 : 2]), to = dense(&node->type, result);
        narrow(&from, axis, gathers ? index : j, 1);
        narrow(&to, axis, gathers ? j : index, 1);
        if (!gathers && node->scatter.combines)
            run_map(cpu, tw_reductions[node->scatter.kind].combine, &slab, (tw_operand[]){to, from},
                    &to);
        else
            tw_copy(cpu, &slab, &to, &from);
    }
    return TW_OK;
}

/* One line of a sort. It is sorted in place as a heap, since evaluation may not allocate. */
typedef struct {
    tw_dtype dtype;
    const char *keys;
    int64_t *places, stride;
    bool descending;
} sort_line;

/* NaN is the greatest value. */
static bool is_less(tw_dtype dtype, tw_scalar x, tw_scalar y) {
    if (tw_dtypes[dtype].is_float)
        return x.real < y.real || (y.real != y.real && x.real == x.real);
    return tw_dtypes[dtype].is_signed ? x.integer < y.integer
                                      : (uint64_t)x.integer < (uint64_t)y.integer;
}

static bool precedes(const sort_line *line, int64_t i, int64_t j) {
    int64_t first = line->places[i * line->stride], second = line->places[j * line->stride];
    tw_scalar x = tw_load_scalar(line->dtype, line->keys, first * line->stride);
    tw_scalar y = tw_load_scalar(line->dtype, line->keys, second * line->stride);
    bool less = is_less(line->dtype, x, y);
    return less || is_less(line->dtype, y, x) ? less != line->descending : first < second;
}

static void swap_places(const sort_line *line, int64_t i, int64_t j) {
    int64_t place = line->places[i * line->stride];
    line->places[i * line->stride] = line->places[j * line->stride];
    line->places[j * line->stride] = place;
}

static void sift_down(const sort_line *line, int64_t root, int64_t count) {
    for (int64_t child = 2 * root + 1; child < count; root = child, child = 2 * root + 1) {
        child += child + 1 < count && precedes(line, child, child + 1);
        if (!precedes(line, root, child))
            return;
        swap_places(line, root, child);
    }
}

tw_status tw_compute_sort(tw_cpu *cpu, const tw_node *node, const tw_tensor *args, void *result,
                          tw_error *err) {
    (void)cpu, (void)err;
    int64_t strides[TW_MAX_RANK], count = node->type.dims[node->sort.axis];
    tw_row_major_strides(&node->type, strides);
    int64_t stride = strides[node->sort.axis], lines = tw_elements(&node->type) / count;
    tw_dtype dtype = args[0].type.dtype;
    for (int64_t i = 0; i < lines; i++) {
        int64_t start = i / stride * stride * count + i % stride;
        sort_line line = {dtype, (const char *)args[0].data + start * tw_dtypes[dtype].size,
                          (int64_t *)result + start, stride, node->sort.descending};
        for (int64_t j = 0; j < count; j++)
            line.places[j * stride] = j;
        for (int64_t j = count / 2 - 1; j >= 0; j--)
            sift_down(&line, j, count);
        for (int64_t j = count - 1; j > 0; j--) {
            swap_places(&line, 0, j);
            sift_down(&line, 0, j);
        }
    }
    return TW_OK;
}
