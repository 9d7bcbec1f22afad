#include "targets/tensix/metalium/plan.h"

#include <stdarg.h>

tw_status tw_not_covered(tw_error *err, const char *format, ...) {
    va_list args;
    va_start(args, format);
    tw_error what;
    tw_vfail(&what, TW_UNSUPPORTED, format, args);
    va_end(args);
    return tw_fail(err, what.status, "TT-Metalium output does not cover %s", what.message);
}

tw_dtype tw_held_dtype(tw_dtype dtype) {
    return dtype == TW_I64 || dtype == TW_I32 || dtype == TW_BOOL ? TW_F32 : dtype;
}

bool tw_compares_integers(const tw_statement *statement) {
    const tw_formula *formula =
        statement->kind == TW_DO_VECTOR ? &statement->vector->formula : NULL;
    for (int i = 0; formula && i < formula->count; i++) {
        const tw_step *step = &formula->steps[i];
        if (step->kind == TW_STEP_MAP && step->dtype == TW_BOOL &&
            tw_is_integer(formula->steps[step->args[0]].dtype))
            return true;
    }
    return false;
}

const char *tw_metalium_format(tw_dtype dtype) {
    dtype = tw_held_dtype(dtype);
    bool exists = dtype == TW_F32 || dtype == TW_BF16 || dtype == TW_BFP8 || dtype == TW_BFP4;
    return exists ? tw_dtypes[dtype].name : NULL;
}

bool tw_has_remedy(const tw_stage_plan *plan, int buffer, unsigned remedy) {
    return buffer < plan->mapped_buffers && plan->remedies[buffer] & remedy;
}

tw_status tw_need_remedy(tw_stage_plan *plan, int buffer, unsigned remedy) {
    if (buffer >= plan->mapped_buffers) {
        buffer = plan->retiled.items[buffer - plan->first_added].origin;
        if (remedy != TW_CLEAR)
            return tw_not_covered(plan->err, "an operation on parts of the tiles of '%s'",
                                  tw_planned_buffer(plan, buffer)->name);
        remedy = TW_CLEAR_TILES;
    }
    plan->is_stale |= !tw_has_remedy(plan, buffer, remedy);
    plan->remedies[buffer] |= remedy;
    return TW_OK;
}

unsigned tw_retiling_of(const tw_stage_plan *plan, const tw_statement *statement, tw_use use) {
    const tw_buffer *buffer = tw_planned_buffer(plan, use.region->buffer);
    if (buffer->role != TW_BUFFER_RING)
        return TW_RETILE_READS | TW_RETILE_WRITES;
    return buffer->producer == statement->stream ? TW_RETILE_WRITES : TW_RETILE_READS;
}

static void add_buffer(tw_stage_plan *plan, const char *stem, tw_circular_buffer added) {
    added.name = tw_format(plan->arena, "cb%d_%s", plan->buffers.count, stem);
    TW_PUSH(plan->arena, plan->buffers, added);
}

tw_circular_buffer *tw_circular_buffer_of(tw_stage_plan *plan, int buffer) {
    const tw_buffer *own = tw_planned_buffer(plan, buffer);
    if (own->memory != TW_SCRATCHPAD)
        return NULL;
    int64_t index = tw_table_get(&plan->buffer_index, &buffer, sizeof buffer);
    if (index >= 0)
        return &plan->buffers.items[index];
    tw_table_put(plan->arena, &plan->buffer_index, &buffer, sizeof buffer, plan->buffers.count);
    int64_t spread =
        buffer < plan->mapped_buffers ? 0 : plan->retiled.items[buffer - plan->first_added].spread;
    add_buffer(plan, tw_name_stem(plan->arena, own->name),
               (tw_circular_buffer){.buffer = buffer,
                                    .dtype = tw_held_dtype(own->dtype),
                                    .tiling.columns = spread,
                                    .pages = 1,
                                    .slots = own->slots,
                                    .is_spread = spread > 0});
    return &TW_LAST(plan->buffers);
}

void tw_forget_circular_buffers(tw_stage_plan *plan) {
    plan->buffers.count = 0;
    plan->buffer_index = (tw_table){0};
}

const tw_circular_buffer *tw_extra_buffer(tw_stage_plan *plan, int extra) {
    static const char *const stems[] = {"zeros", "ones", "terms",    "turned",
                                        "page",  "page", "statistic"};
    if (!plan->extras[extra]) {
        bool holds_results = extra == TW_EXTRA_TERMS || extra >= TW_EXTRA_STATISTICS;
        add_buffer(
            plan, stems[tw_min(extra, TW_EXTRA_STATISTICS)],
            (tw_circular_buffer){.buffer = -1,
                                 .dtype = plan->has_f32_dst && holds_results ? TW_F32 : TW_BF16,
                                 .tiling.columns = TW_TILE,
                                 .pages = 1,
                                 .slots = 1,
                                 .feeds_sources = extra < TW_EXTRA_TOTALS});
        plan->extras[extra] = plan->buffers.count;
    }
    return &plan->buffers.items[plan->extras[extra] - 1];
}

const tw_circular_buffer *tw_mirror_of(tw_stage_plan *plan, int buffer) {
    tw_circular_buffer *ring = tw_circular_buffer_of(plan, buffer);
    if (ring->mirror)
        return &plan->buffers.items[ring->mirror];
    ring->mirror = plan->buffers.count;
    add_buffer(plan, "mirror",
               (tw_circular_buffer){.buffer = -1,
                                    .dtype = ring->dtype,
                                    .tiling = ring->tiling,
                                    .pages = ring->pages,
                                    .slots = 1,
                                    .feeds_sources = true,
                                    .is_held = true});
    return &TW_LAST(plan->buffers);
}

/* Classes hold copies of the statements, which still point at the same operations. */
tw_operation_facts *tw_facts_of(tw_stage_plan *plan, const tw_statement *statement) {
    uintptr_t key = (uintptr_t)statement->copy;
    int64_t index = tw_table_get(&plan->facts_index, &key, sizeof key);
    if (index >= 0)
        return plan->facts.items[index];
    tw_table_put(plan->arena, &plan->facts_index, &key, sizeof key, plan->facts.count);
    return TW_PUSH(plan->arena, plan->facts, TW_NEW(plan->arena, tw_operation_facts, 1));
}

static tw_region_block block_of(const tw_region *region, int rows, int columns, bool writes) {
    return (tw_region_block){region->buffer, region->offset, region->spans[rows],
                             region->spans[columns], .writes = writes};
}

int tw_blocks_of(const tw_statement *statement, tw_region_block blocks[TW_MAX_USES]) {
    enum { M, N, K };
    if (statement->kind == TW_DO_MATMUL) {
        const tw_matmul_op *op = statement->matmul;
        blocks[0] = block_of(&op->a, M, K, false);
        blocks[1] =
            tw_transposes_b(op) ? block_of(&op->b, N, K, false) : block_of(&op->b, K, N, false);
        blocks[2] = block_of(&op->c, M, N, true);
        return 3;
    }
    if (statement->kind == TW_DO_COPY) {
        blocks[0] = block_of(&statement->copy->from, 0, 1, false);
        blocks[1] = block_of(&statement->copy->to, 0, 1, true);
        return 2;
    }
    tw_use uses[TW_MAX_USES];
    int count = tw_uses(statement, uses);
    for (int i = 0; i < count; i++) {
        blocks[i] = block_of(uses[i].region, 0, 1, uses[i].writes);
        blocks[i].segment_axes = uses[i].region->rank - 2;
        blocks[i].segments = uses[i].region->spans + 2;
    }
    return count;
}
