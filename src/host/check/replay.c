#include "host/check/replay.h"

#include "base/random.h"
#include "chip/mesh.h"
#include "graph/ops.h"
#include "graph/widths.h"
#include "host/check/difference.h"
#include "kernels/copy.h"

#include <string.h>

/* Of f32 work in another order, or with other approximations of its functions. */
#define F32_STEP 0x1p-18

typedef struct {
    tw_arena *arena;
    const tw_replay *replay;
    const tw_graph *graph;
    tw_stage_rounding *stage; /* with those of the stored values that could not be observed */
    tw_cpu *cpu;
    tw_id root;
    int trial;
    tw_replay_notes *notes;
    tw_table rescaled; /* the nodes that are computed from a reduction within the stage */
} player;

static void copy_elements(tw_cpu *cpu, const tw_tensor *to, const tw_tensor *from) {
    if (tw_elements(&from->type) > 0)
        tw_copy(cpu, &(tw_box){1, {tw_elements(&from->type)}},
                &(tw_operand){to->data, to->type.dtype, {1}},
                &(tw_operand){from->data, from->type.dtype, {1}});
}

tw_tensor tw_converted(tw_arena *arena, const tw_replay *replay, const tw_tensor *value,
                       tw_dtype dtype) {
    tw_type type = value->type;
    type.dtype = dtype;
    tw_tensor copy = {type, tw_borrow(replay->constants->lender, arena, tw_type_bytes(&type))};
    copy_elements(replay->constants->cpu, &copy, value);
    return copy;
}

static bool is_real(const tw_tensor *value) {
    return tw_dtypes[value->type.dtype].is_float;
}

/* A packed format's step is that of the largest element under a scale. That is taken as twice a
 * typical one in a block, and 8 times in a whole tensor. */
static double step_of(tw_dtype format) {
    return tw_rounding_step(format) * (!tw_is_packed(format) ? 1 : tw_dtypes[format].block ? 2 : 8);
}

/* From -1/2 to 1/2. Trials come in pairs that move an element opposite ways, so that one of them
 * crosses any threshold that is near. */
static float noise(int trial, uint32_t key, int64_t index) {
    uint32_t bits = ((uint32_t)index + key) * 0x9e3779b1U;
    bits = (bits ^ bits >> 15) * 0x85ebca6bU;
    return (float)(int32_t)(bits ^ bits << 13) * (trial % 2 ? 0x1p-32F : -0x1p-32F);
}

static uint32_t noise_key(int trial, int64_t salt) {
    return (uint32_t)tw_mix((uint64_t)salt << 8 | (uint64_t)(trial + 1) / 2);
}

/* Moves each element by up to half a step. */
static void shake(const player *p, tw_arena *scratch, const tw_tensor *value, double step,
                  int64_t salt) {
    if (!p->trial || !is_real(value) || value->type.dtype == TW_F64)
        return;
    step = fmax(fmax(step, F32_STEP), 2 * step_of(value->type.dtype));
    bool is_single = value->type.dtype == TW_F32;
    tw_tensor singles = is_single ? *value : tw_converted(scratch, p->replay, value, TW_F32);
    float *elements = singles.data;
    uint32_t key = noise_key(p->trial, salt);
    for (int64_t i = 0, count = tw_elements(&value->type); i < count; i++) {
        float moved = elements[i] * (1 + (float)step * noise(p->trial, key, i));
        elements[i] = fabsf(moved) < 1e30F ? moved : elements[i];
    }
    if (!is_single)
        copy_elements(p->cpu, value, &singles);
}

static tw_tensor shaken(const player *p, tw_arena *arena, const tw_tensor *value, double step,
                        int64_t salt) {
    if (!p->trial || !is_real(value))
        return *value;
    tw_tensor copy = tw_converted(arena, p->replay, value, value->type.dtype);
    shake(p, arena, &copy, step, salt);
    return copy;
}

static float largest_finite(const tw_tensor *value) {
    const float *elements = value->data;
    float largest = 0;
    for (int64_t i = 0, count = tw_elements(&value->type); i < count; i++)
        largest = isfinite(elements[i]) ? fmaxf(largest, fabsf(elements[i])) : largest;
    return largest;
}

/* As storing may move it. Integers under one scale have the same step whatever their size, and so
 * have the subnormals of an 8-bit float. */
static void shake_as_stored(const player *p, tw_arena *scratch, const tw_tensor *value, tw_id id) {
    tw_dtype stored = p->replay->rounding.values[id].stored;
    const tw_dtype_info *info = &tw_dtypes[stored];
    bool is_single = value->type.dtype == TW_F32;
    bool is_even = is_single && info->scale && !info->block && info->element == TW_ELEMENT_INTEGER;
    if (!is_even)
        shake(p, scratch, value, step_of(stored), (int64_t)3 << 32 | id);
    if (!p->trial || !is_single || (!is_even && info->size != 1))
        return;
    float step = is_even ? largest_finite(value) * (float)tw_rounding_step(stored)
                         : (float)tw_load_scalar(stored, &(uint8_t){1}, 0).real;
    float *elements = value->data;
    uint32_t key = noise_key(p->trial, (int64_t)4 << 32 | id);
    for (int64_t i = 0, count = tw_elements(&value->type); i < count; i++)
        elements[i] += step * noise(p->trial, key, i);
}

/* Whether a constant is made, on the chip, of others that it has in buffers. */
static bool is_made_on_chip(const player *p, tw_id id, int depth) {
    enum { DEEPEST = 12 };
    const tw_node *node = tw_node_at(p->graph, id);
    if (p->replay->rounding.values[id].has_buffer || depth > DEEPEST || node->arg_count > 3)
        return depth > 0 && p->replay->rounding.values[id].has_buffer;
    bool is_made = depth == 0 && node->op == TW_OP_BROADCAST;
    for (int i = 0; !is_made && i < node->arg_count; i++)
        is_made = is_made_on_chip(p, node->args[i], depth + 1);
    return is_made;
}

static tw_tensor as_loaded(const player *p, const tw_tensor *value, const tw_value_rounding *how) {
    bool is_packed = tw_is_packed(how->stored);
    tw_tensor held = tw_converted(p->arena, p->replay, value, is_packed ? TW_F32 : how->stored);
    tw_keep_loaded_finite(value, held.type.dtype, held.data);
    if (is_packed)
        tw_round_tensor(how->stored, held.data, tw_elements(&held.type), how->lines);
    return held.type.dtype == value->type.dtype
               ? held
               : tw_converted(p->arena, p->replay, &held, value->type.dtype);
}

static bool is_in_memory(const tw_replay *replay, tw_id id) {
    return replay->rounding.values[id].has_buffer || replay->rounding.values[id].is_piece;
}

static bool recall(void *context, tw_id id, tw_tensor *value) {
    const player *p = context;
    const tw_replay *replay = p->replay;
    const tw_node *node = tw_node_at(p->graph, id);
    tw_dtype stored = replay->rounding.values[id].stored;
    /* A stage that does not read a stored value has it as it was before it was rounded. */
    bool is_copied = node->is_constant || tw_is_read_for(&replay->rounding, p->root, id);
    if (replay->known[id].data) {
        *value = replay->known[id];
    } else {
        if (node->op != TW_OP_INPUT && !node->is_constant && is_in_memory(replay, id))
            tw_add_rounding(p->stage, replay->rounding.values[id].made_by);
        if (node->op == TW_OP_INPUT)
            *value = replay->given[id];
        else if (!node->is_constant || is_made_on_chip(p, id, 0) ||
                 tw_evaluate_constant(p->arena, replay->constants, p->graph, id, value,
                                      &(tw_error){0}) != TW_OK)
            return false;
        /* Each of several chips has blocks of its own. */
        is_copied = !tw_is_packed(stored) || !replay->launch->pieces;
        if (is_copied && stored != node->type.dtype)
            *value = as_loaded(p, value, &replay->rounding.values[id]);
    }
    if (p->trial && !is_copied && stored != node->type.dtype) {
        *value = tw_converted(p->arena, replay, value, value->type.dtype);
        shake_as_stored(p, p->arena, value, id);
    }
    return true;
}

/* Whether the stage computes the value, or only looks at a stored one. */
static bool is_computed(const player *p, tw_id id) {
    while (!p->replay->known[id].data && tw_is_view(tw_node_at(p->graph, id)->op))
        id = tw_node_at(p->graph, id)->args[0];
    const tw_node *node = tw_node_at(p->graph, id);
    return !p->replay->known[id].data && node->op != TW_OP_INPUT && !node->is_constant;
}

static bool is_rescaled(const player *p, tw_id id) {
    while (!p->replay->known[id].data && tw_is_view(tw_node_at(p->graph, id)->op))
        id = tw_node_at(p->graph, id)->args[0];
    return tw_table_get(&p->rescaled, &id, sizeof id) >= 0;
}

/* A mesh's multipliers take only the top bits of each factor. */
static tw_tensor cut_factor(const player *p, tw_arena *scratch, const tw_tensor *factor,
                            int which) {
    static const int bits[TW_HIFI4 + 1][2] = {
        [TW_LOFI] = {7, 5}, [TW_HIFI2] = {7, 10}, [TW_HIFI3] = {11, 10}, [TW_HIFI4] = {11, 10}};
    tw_tensor cut = tw_converted(scratch, p->replay, factor, TW_F32);
    uint32_t *words = cut.data;
    uint32_t mask = ~0U << (24 - bits[tw_mesh_of(p->replay->launch->chip)->fidelity][which]);
    for (int64_t i = 0, count = tw_elements(&cut.type); i < count; i++)
        words[i] &= mask;
    return cut;
}

static void multiply(const player *p, tw_arena *scratch, tw_id id, const tw_tensor *args,
                     const tw_tensor *result) {
    const tw_node *node = tw_node_at(p->graph, id);
    const tw_stage_rounding *stage = p->stage;
    const tw_mesh *mesh = p->replay->exact_numerics ? NULL : tw_mesh_of(p->replay->launch->chip);
    /* The host's depthwise work is quick only for f32 that needs no more rounding. */
    bool rounds_first =
        node->op == TW_OP_CONV && node->window.groups > 1 && stage->precision != TW_F32;
    double own_step = fmax(step_of(stage->precision), step_of(stage->link));
    tw_tensor factors[2];
    for (int i = 0; i < 2; i++) {
        /* A running softmax rounds its terms before it knows their scale. */
        bool is_linked = is_computed(p, node->args[i]);
        bool is_unsure = stage->is_mixed || is_rescaled(p, node->args[i]) ||
                         (is_linked && tw_is_packed(stage->link));
        double step = fmax(is_unsure ? own_step : 0, fmax(stage->sum_step, stage->hidden_step));
        if (is_unsure)
            p->notes->unsure_step = fmax(p->notes->unsure_step, own_step);
        factors[i] = shaken(p, scratch, &args[i], step, (int64_t)(1 + i) << 32 | id);
        if (is_linked && stage->link != TW_F32 && !tw_is_packed(stage->link))
            factors[i] = tw_converted(scratch, p->replay, &factors[i], stage->link);
        if (mesh)
            factors[i] = cut_factor(p, scratch, &factors[i], i);
        else if (rounds_first)
            factors[i] =
                as_loaded(p, &factors[i], &(tw_value_rounding){.stored = stage->precision});
    }
    tw_compute_rounded(p->cpu, node, factors, mesh || rounds_first ? TW_F32 : stage->precision,
                       result->data);
    /* Sums are rounded after as few as a tile's terms. HiFi3 drops the product of the low bits. */
    double terms = (double)tw_node_macs(p->graph, id) / (double)tw_elements(&result->type);
    double step = fmax(stage->sum_step * sqrt(ceil(terms / TW_TILE)), stage->hidden_step);
    shake(p, scratch, result, mesh && mesh->fidelity == TW_HIFI3 ? fmax(step, 0x1p-8) : step, id);
}

static bool is_on_vector_unit(const player *p, const tw_node *node) {
    if (node->op != TW_OP_CONV || !p->stage->has_vector_products)
        return false;
    const tw_type *weights = &tw_node_at(p->graph, node->args[1])->type;
    return node->window.groups > 1 && weights->dims[weights->rank - 2] == 1;
}

/* Of several depthwise convolutions in a stage, some may be on the arrays after all. */
static void multiply_unrounded(const player *p, tw_arena *scratch, tw_id id, const tw_tensor *args,
                               const tw_tensor *result) {
    p->notes->depthwise_count += p->trial == 0;
    bool is_rounded = p->notes->depthwise_count > 1 && p->trial > 0 && tw_mix(id + p->trial) % 2;
    if (is_rounded) {
        multiply(p, scratch, id, args, result);
        return;
    }
    double step = p->stage->passed_step;
    tw_tensor factors[] = {shaken(p, scratch, args,
                                  is_computed(p, tw_node_at(p->graph, id)->args[0]) ? step : 0,
                                  (int64_t)1 << 32 | id),
                           args[1]};
    tw_compute_rounded(p->cpu, tw_node_at(p->graph, id), factors, TW_F32, result->data);
    shake(p, scratch, result, step, id);
}

static tw_status compute(void *context, tw_arena *scratch, tw_id id, const tw_tensor *args,
                         void *data, tw_error *err) {
    player *p = context;
    const tw_node *node = tw_node_at(p->graph, id);
    bool follows_reduction = node->op == TW_OP_REDUCE;
    for (int i = 0; i < node->arg_count; i++)
        follows_reduction |= is_rescaled(p, node->args[i]);
    if (follows_reduction)
        tw_table_put(p->arena, &p->rescaled, &id, sizeof id, 1);
    tw_tensor result = {node->type, data}, operand;
    bool is_stored = is_in_memory(p->replay, id) && id != p->root;
    if (is_real(&result) && tw_node_macs(p->graph, id) > 0) {
        (is_on_vector_unit(p, node) ? multiply_unrounded : multiply)(p, scratch, id, args, &result);
        if (is_stored)
            shake_as_stored(p, scratch, &result, id);
        return TW_OK;
    }
    /* The works of a stage end at reductions, and meet in buffers. */
    bool reduces = node->op == TW_OP_REDUCE || node->op == TW_OP_WINDOW || node->op == TW_OP_SCAN;
    double step = reduces ? p->stage->passed_step : 0;
    if (reduces) {
        operand = shaken(p, scratch, args, is_computed(p, node->args[0]) ? step : 0,
                         (int64_t)1 << 32 | id);
        args = &operand;
    }
    TW_TRY(tw_evaluate_node(p->cpu, p->graph, id, args, data, err));
    if (is_stored || node->op == TW_OP_MAP || reduces)
        shake(p, scratch, &result, fmax(step, p->stage->hidden_step), id);
    if (is_stored)
        shake_as_stored(p, scratch, &result, id);
    return TW_OK;
}

tw_status tw_replay_value(tw_arena *arena, const tw_replay *replay, tw_id node, int trial,
                          tw_replay_notes *notes, tw_tensor *value, tw_error *err) {
    tw_stage_rounding stage = *replay->rounding.values[node].made_by;
    player p = {.arena = tw_arena_create(arena),
                .replay = replay,
                .graph = replay->launch->graph,
                .stage = &stage,
                .cpu = replay->constants->cpu,
                .root = node,
                .trial = trial,
                .notes = notes};
    tw_status status =
        tw_evaluate_hooked(arena, replay->constants, p.graph,
                           &(tw_evaluation_hooks){recall, compute, &p}, node, value, err);
    tw_arena_destroy(p.arena);
    return status;
}
