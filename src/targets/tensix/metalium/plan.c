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

const char *tw_metalium_format(tw_dtype dtype) {
    bool exists = dtype == TW_F32 || dtype == TW_BF16 || dtype == TW_BFP8 || dtype == TW_BFP4;
    return exists ? tw_dtypes[dtype].name : NULL;
}

static void add_buffer(tw_stage_plan *plan, const char *stem, tw_circular_buffer added) {
    added.name = tw_format(plan->arena, "cb%d_%s", plan->buffers.count, stem);
    TW_PUSH(plan->arena, plan->buffers, added);
}

tw_circular_buffer *tw_circular_buffer_of(tw_stage_plan *plan, int buffer) {
    const tw_buffer *ring = tw_planned_buffer(plan, buffer);
    if (ring->role != TW_BUFFER_RING)
        return NULL;
    int64_t index = tw_table_get(&plan->buffer_index, &buffer, sizeof buffer);
    if (index >= 0)
        return &plan->buffers.items[index];
    tw_table_put(plan->arena, &plan->buffer_index, &buffer, sizeof buffer, plan->buffers.count);
    add_buffer(plan, tw_name_stem(plan->arena, ring->name),
               (tw_circular_buffer){
                   .buffer = buffer, .dtype = ring->dtype, .pages = 1, .slots = ring->slots});
    return &TW_LAST(plan->buffers);
}

const tw_circular_buffer *tw_extra_buffer(tw_stage_plan *plan, int extra) {
    static const char *const stems[] = {"zeros", "ones", "terms", "page", "page", "statistic"};
    if (!plan->extras[extra]) {
        bool is_constant = extra == TW_EXTRA_ZEROS || extra == TW_EXTRA_ONES;
        bool is_page = extra == TW_EXTRA_DM0_PAGE || extra == TW_EXTRA_DM1_PAGE;
        add_buffer(plan, stems[tw_min(extra, TW_EXTRA_STATISTICS)],
                   (tw_circular_buffer){
                       .buffer = -1,
                       .dtype = is_page || (plan->has_f32_dst && !is_constant) ? TW_F32 : TW_BF16,
                       .tiling.columns = TW_TILE,
                       .pages = 1,
                       .slots = 1,
                       .feeds_sources = true});
        plan->extras[extra] = plan->buffers.count;
    }
    return &plan->buffers.items[plan->extras[extra] - 1];
}

const tw_circular_buffer *tw_carry_of(tw_stage_plan *plan, int buffer) {
    tw_circular_buffer *ring = tw_circular_buffer_of(plan, buffer);
    if (ring->carry)
        return &plan->buffers.items[ring->carry];
    ring->carry = plan->buffers.count;
    add_buffer(plan, "carry",
               (tw_circular_buffer){.buffer = -1,
                                    .dtype = ring->dtype,
                                    .tiling = ring->tiling,
                                    .pages = ring->pages,
                                    .slots = 2,
                                    .feeds_sources = true});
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
    return (tw_region_block){region->buffer,         region->offset, region->spans[rows],
                             region->spans[columns], NULL,           writes};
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
    tw_use uses[TW_MAX_USES];
    int count = tw_uses(statement, uses);
    for (int i = 0; i < count; i++) {
        blocks[i] = block_of(uses[i].region, 0, 1, uses[i].writes);
        if (uses[i].region->rank > 2)
            blocks[i].segments = &uses[i].region->spans[2];
    }
    return count;
}
