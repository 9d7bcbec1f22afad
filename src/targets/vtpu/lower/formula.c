/* A formula, as vector instructions over a few rows at a time. */
#include "targets/vtpu/lower/vectors.h"

#include "base/integer.h"

#include <math.h>
#include <stdlib.h>

enum { CHUNK_WORDS = 1024, LONGEST_IN_PLANES = 256 };

typedef struct {
    const tw_region *region;
    tw_dtype dtype;
    tw_vtpu_numbers rows, along; /* offsets */
    bool is_per_row;
} operand;

typedef struct {
    tw_vtpu_spot key;
    int64_t row;
} ranked_row;

typedef struct {
    tw_vtpu_chunk chunk;
    tw_stream stream;
    const tw_formula *formula;
    operand inputs[TW_MAX_OPERANDS], outputs[TW_MAX_OPERANDS];
    int64_t row_count;
    const ranked_row *rows; /* from the chunk's first */
    int uses[TW_MAX_STEPS]; /* by later steps that need it in VMEM */
} formula;

static operand operand_of(tw_vtpu_lowering *l, const tw_region *region, int row_rank) {
    unsigned kept = (1U << (region->rank - row_rank)) - 1;
    operand made = {region, l->code->tiles->buffers.items[region->buffer].dtype,
                    tw_vtpu_offsets(l, region, kept), tw_vtpu_offsets(l, region, ~kept), true};
    for (int64_t i = 0; i < made.along.count; i++)
        made.is_per_row &= made.along.items[i] == 0;
    return made;
}

/* In the order of the chunk's vectors. */
static tw_vtpu_numbers offsets_in(const formula *f, const operand *o, bool is_per_row) {
    const tw_vtpu_chunk *c = &f->chunk;
    int64_t length = is_per_row ? 1 : c->length, count = c->rows * length;
    int64_t *offsets = TW_NEW(c->l->scratch, int64_t, count);
    for (int64_t row = 0; row < c->rows; row++)
        for (int64_t j = 0; j < length; j++)
            offsets[c->is_in_planes ? j * c->rows + row : row * length + j] =
                o->rows.items[f->rows[row].row] + o->along.items[j];
    return (tw_vtpu_numbers){offsets, count};
}

static tw_vtpu_numbers spots_of(const formula *f, const operand *input, bool is_per_row) {
    tw_vtpu_numbers spots = offsets_in(f, input, is_per_row);
    tw_vtpu_read_spots(f->chunk.l, f->stream, input->region, spots);
    return spots;
}

static bool is_same_word(tw_dtype a, tw_dtype b) {
    return a == b || (tw_dtypes[a].is_float && tw_dtypes[b].is_float);
}

/* Such a store needs no instruction of its own. */
static bool only_passes_on(const formula *f, const tw_step *store) {
    const tw_step *source = &f->formula->steps[store->args[0]];
    return is_same_word(source->dtype, f->outputs[store->operand].dtype) &&
           (source->kind == TW_STEP_CONSTANT ||
            (source->kind == TW_STEP_LOAD &&
             is_same_word(source->dtype, f->inputs[source->operand].dtype)));
}

static bool *may_hold_negative_nan(const formula *f, const operand *o) {
    return &f->chunk.l->contents[o->region->buffer].may_hold_negative_nan;
}

static void pass_on(const formula *f, const tw_step *store) {
    const tw_step *source = &f->formula->steps[store->args[0]];
    const operand *output = &f->outputs[store->operand];
    tw_vtpu_numbers offsets = offsets_in(f, output, output->is_per_row);
    tw_vtpu_spot *spots = source->kind == TW_STEP_LOAD
                              ? spots_of(f, &f->inputs[source->operand], output->is_per_row).items
                              : TW_NEW(f->chunk.l->scratch, tw_vtpu_spot, offsets.count);
    for (int64_t i = 0; source->kind == TW_STEP_CONSTANT && i < offsets.count; i++)
        spots[i] = tw_vtpu_literal(source->dtype, source->value);
    *may_hold_negative_nan(f, output) |=
        source->kind == TW_STEP_LOAD ? *may_hold_negative_nan(f, &f->inputs[source->operand])
                                     : isnan(source->value.real);
    tw_vtpu_write_spots(f->chunk.l, f->stream, output->region, offsets, spots);
}

static void store(const formula *f, const tw_step *step, tw_vtpu_vector value) {
    const tw_vtpu_chunk *c = &f->chunk;
    const operand *output = &f->outputs[step->operand];
    tw_vtpu_numbers offsets = offsets_in(f, output, output->is_per_row);
    value =
        tw_vtpu_apply(c, TW_FN_CAST, f->formula->steps[step->args[0]].dtype, output->dtype, &value);
    value = tw_vtpu_spread(c, value, tw_max(value.count, offsets.count));
    *may_hold_negative_nan(f, output) |= tw_vtpu_may_be_negative_nan(value);
    int64_t stride = c->is_in_planes ? 1 : value.count / offsets.count;
    tw_vtpu_spot *spots = TW_NEW(c->l->scratch, tw_vtpu_spot, offsets.count);
    for (int64_t i = 0; i < offsets.count; i++)
        spots[i] = tw_vtpu_word_of(c->l, (tw_vtpu_block){value.address, 0}, i * stride);
    tw_vtpu_write_spots(c->l, f->stream, output->region, offsets, spots);
    tw_vtpu_drop(c, value);
}

static tw_vtpu_vector load(const formula *f, const tw_step *step) {
    const operand *input = &f->inputs[step->operand];
    tw_vtpu_numbers spots = spots_of(f, input, input->is_per_row);
    tw_vtpu_vector value =
        tw_vtpu_load(&f->chunk, spots.items, spots.count, tw_vtpu_word_type(input->dtype));
    value.is_nan_positive = !*may_hold_negative_nan(f, input);
    return tw_vtpu_apply(&f->chunk, TW_FN_CAST, input->dtype, step->dtype, &value);
}

static tw_vtpu_vector value_of(const formula *f, const tw_step *step, const tw_vtpu_vector *args) {
    if (step->kind == TW_STEP_LOAD)
        return load(f, step);
    if (step->kind == TW_STEP_CONSTANT)
        return (tw_vtpu_vector){.bits = (uint32_t)tw_vtpu_literal(step->dtype, step->value)};
    tw_dtype last = f->formula->steps[step->args[tw_step_arity(step) - 1]].dtype;
    return step->kind == TW_STEP_MAP
               ? tw_vtpu_apply(&f->chunk, step->fn, last, step->dtype, args)
               : tw_vtpu_reduce_rows(&f->chunk, step->reduction, step->dtype, args[0]);
}

static void lower_chunk(const formula *f) {
    tw_vtpu_vector values[TW_MAX_STEPS];
    for (int i = 0; i < f->formula->count; i++) {
        const tw_step *step = &f->formula->steps[i];
        tw_vtpu_vector args[3] = {0};
        if (step->kind == TW_STEP_STORE && only_passes_on(f, step)) {
            pass_on(f, step);
        } else if (step->kind == TW_STEP_STORE) {
            store(f, step, values[step->args[0]]);
        } else if (f->uses[i] > 0) {
            for (int j = 0; j < tw_step_arity(step); j++)
                args[j] = values[step->args[j]];
            values[i] = value_of(f, step, args);
            for (int j = 1; j < f->uses[i]; j++)
                tw_vtpu_again(&f->chunk, values[i]);
        }
    }
}

static void count_uses(formula *f) {
    for (int i = f->formula->count - 1; i >= 0; i--) {
        const tw_step *step = &f->formula->steps[i];
        bool is_computed = step->kind == TW_STEP_STORE ? !only_passes_on(f, step) : f->uses[i] > 0;
        for (int j = 0; is_computed && j < tw_step_arity(step); j++)
            f->uses[step->args[j]]++;
    }
}

static tw_vtpu_spot spot_in(const formula *f, const operand *input, int64_t row, int64_t j) {
    int64_t spot = input->rows.items[row] + input->along.items[j];
    tw_vtpu_read_spots(f->chunk.l, f->stream, input->region, (tw_vtpu_numbers){&spot, 1});
    return spot;
}

/* The input whose order saves most DMAs: the first on the chip that is not a broadcast. */
static const operand *leader_of(const formula *f) {
    for (const operand *input = f->inputs; input < f->inputs + f->formula->inputs; input++) {
        bool is_whole = input->is_per_row == (f->chunk.length == 1);
        for (int64_t row = 1; row < f->row_count; row++)
            is_whole &= input->rows.items[row] != 0;
        if (is_whole &&
            tw_vtpu_is_on_chip(spot_in(f, input, f->row_count / 2, f->chunk.length / 2)))
            return input;
    }
    return NULL;
}

static int by_key(const void *left, const void *right) {
    const ranked_row *a = left, *b = right;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key) : (int)(a->row - b->row);
}

/* Rows are independent, so they go in the order in which the leader lies in memory. */
static void arrange_rows(formula *f) {
    const operand *leader = leader_of(f);
    int64_t length = f->chunk.length, middle = length / 2;
    ranked_row *rows = TW_NEW(f->chunk.l->scratch, ranked_row, f->row_count);
    bool is_sorted = true;
    int64_t along_rows = 0, across_rows = 0;
    for (int64_t row = 0; row < f->row_count; row++) {
        rows[row] = (ranked_row){leader ? spot_in(f, leader, row, middle) : 0, row};
        is_sorted &= row == 0 || rows[row - 1].key <= rows[row].key;
        along_rows += leader && middle && spot_in(f, leader, row, middle - 1) + 4 == rows[row].key;
    }
    if (!is_sorted)
        qsort(rows, (size_t)f->row_count, sizeof *rows, by_key);
    for (int64_t row = 1; row < f->row_count; row++)
        across_rows += rows[row - 1].key + 4 == rows[row].key;
    f->chunk.is_in_planes = length > 1 && length <= LONGEST_IN_PLANES && across_rows > along_rows;
    f->rows = rows;
}

/* Elementwise work on sums stops where a tile ends, and so uses the tile where it is. */
static int64_t rows_in_chunk(const formula *f, int64_t left) {
    int64_t most = tw_min(left, tw_max(CHUNK_WORDS / f->chunk.length, 1)), count = 1;
    if (f->chunk.length > 1 || !tw_vtpu_is_local(f->chunk.l, f->rows->key))
        return most;
    while (count < most && f->rows[count].key == f->rows->key + 4 * count)
        count++;
    return count;
}

void tw_vtpu_lower_formula(tw_vtpu_lowering *l, const tw_statement *statement) {
    const tw_vector_op *vector = statement->vector;
    formula f = {.chunk.l = l, .stream = statement->stream, .formula = &vector->formula};
    for (int i = 0; i < vector->formula.inputs; i++)
        f.inputs[i] = operand_of(l, &vector->inputs[i], vector->row_rank);
    for (int i = 0; i < vector->formula.outputs; i++)
        f.outputs[i] = operand_of(l, &vector->outputs[i], vector->row_rank);
    f.row_count = f.outputs[0].rows.count;
    f.chunk.length = f.outputs[0].along.count;
    if (f.row_count == 0 || f.chunk.length == 0)
        return;
    count_uses(&f);
    arrange_rows(&f);
    for (int64_t left = f.row_count; left > 0 && l->status == TW_OK; left -= f.chunk.rows) {
        f.chunk.rows = rows_in_chunk(&f, left);
        lower_chunk(&f);
        f.rows += f.chunk.rows;
    }
}
