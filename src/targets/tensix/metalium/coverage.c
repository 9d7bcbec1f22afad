#include "targets/tensix/metalium/coverage.h"

#include "targets/tensix/metalium/plan.h"

tw_status tw_check_buffer_covered(const tw_buffer *buffer, tw_error *err) {
    if (!tw_metalium_format(buffer->dtype))
        return tw_not_covered(err, "%s values, which '%s' holds", tw_dtypes[buffer->dtype].name,
                              buffer->name);
    if (buffer->elements > INT32_MAX)
        return tw_not_covered(err, "'%s', which has 2^31 elements or more", buffer->name);
    if (buffer->memory == TW_SCRATCHPAD &&
        (buffer->role == TW_BUFFER_RING || buffer->role == TW_BUFFER_TEMPORARY))
        return TW_OK;
    if (buffer->layout.in_one_bank || (buffer->memory != TW_DRAM && !buffer->layout.shard_rows))
        return tw_not_covered(
            err, "'%s', which is not a ring, spread over the DRAM banks, or sharded", buffer->name);
    if (buffer->layout.shard_rows && buffer->dtype == TW_BOOL)
        return tw_not_covered(err, "bool values in L1, as '%s' is", buffer->name);
    return TW_OK;
}

static tw_status check_copy(const tw_program *program, const tw_copy_op *op, tw_error *err) {
    const tw_buffer *to = &program->buffers.items[op->to.buffer],
                    *from = &program->buffers.items[op->from.buffer];
    if (op->indices && op->indexed.scatters)
        return tw_not_covered(err, "a scatter");
    if (op->indices && (op->indexed.limit < 1 || op->indexed.limit > TW_MOST_EXACT ||
                        program->buffers.items[op->indices->buffer].memory == TW_SCRATCHPAD))
        return tw_not_covered(err,
                              "a gather from no rows or more than 2^24, or by a ring's indices");
    bool is_fetch = from->memory == TW_DRAM && to->layout.shard_rows && to->dtype == from->dtype &&
                    to->layout.columns == from->layout.columns && op->to.rank == 2 && !op->indices;
    if (to->memory != TW_SCRATCHPAD && from->memory != TW_SCRATCHPAD && !is_fetch)
        return tw_not_covered(err, "a copy from '%s' to '%s' that passes no ring", from->name,
                              to->name);
    if (to->dtype != from->dtype &&
        (!tw_dtypes[to->dtype].is_float || !tw_dtypes[from->dtype].is_float || op->receivers))
        return tw_not_covered(err, "a copy that casts %s to %s", tw_dtypes[from->dtype].name,
                              tw_dtypes[to->dtype].name);
    return TW_OK;
}

/* The unpacker reads only what was pushed, and the packer writes only what was reserved. */
static tw_status check_compute_use(const tw_buffer *buffer, const tw_statement *statement,
                                   bool writes, tw_error *err) {
    bool is_formula = statement->kind == TW_DO_VECTOR;
    if (buffer->role != TW_BUFFER_RING)
        return is_formula
                   ? TW_OK
                   : tw_not_covered(err, "a product on '%s', which is no ring", buffer->name);
    bool reads_back = is_formula && buffer->producer == TW_STREAM_VECTOR;
    if (statement->stream != (writes ? buffer->producer : buffer->consumer) && !reads_back)
        return tw_not_covered(err, "updating ring '%s' in place", buffer->name);
    if (!is_formula && writes && tw_is_packed(buffer->dtype))
        return tw_not_covered(err, "sums kept in %s", tw_dtypes[buffer->dtype].name);
    return TW_OK;
}

tw_status tw_check_stage_covered(const tw_program *program, const tw_statements *body,
                                 tw_error *err) {
    for (int i = 0; i < body->count; i++) {
        const tw_statement *each = &body->items[i];
        if (tw_is_block(each))
            TW_TRY(tw_check_stage_covered(program, &each->block.body, err));
        if (each->kind == TW_DO_COPY)
            TW_TRY(check_copy(program, each->copy, err));
        if (each->kind == TW_DO_ACQUIRE)
            TW_TRY(tw_check_buffer_covered(&program->buffers.items[each->buffer], err));
        tw_use uses[TW_MAX_USES];
        for (int k = 0, count = tw_uses(each, uses); k < count; k++) {
            const tw_buffer *buffer = &program->buffers.items[uses[k].region->buffer];
            TW_TRY(tw_check_buffer_covered(buffer, err));
            if (each->kind != TW_DO_COPY)
                TW_TRY(check_compute_use(buffer, each, uses[k].writes, err));
        }
    }
    return TW_OK;
}
