/* Well-formedness: what is right or wrong whatever the indices are. */
#include "tile/verify/verifier.h"

#include "chip/mesh.h"

#define REQUIRE(condition, ...)                               \
    do {                                                      \
        if (!(condition))                                     \
            return tw_fault(v, statement, NULL, __VA_ARGS__); \
    } while (0)

#define REQUIRE_AT(line, condition, ...)                                 \
    do {                                                                 \
        if (!(condition))                                                \
            return tw_fault_at_line(v, TW_BAD_INPUT, line, __VA_ARGS__); \
    } while (0)

static bool is_within(int64_t index, int64_t count) {
    return index >= 0 && index < count;
}

static tw_status check_expr(tw_verifier *v, const tw_statement *statement, tw_expr expr,
                            int loops) {
    uint32_t known = (1U << (TW_VAR_PARAMETER + v->program->parameters.count)) - 1;
    known |= ((1U << loops) - 1) << TW_VAR_LOOP;
    REQUIRE(expr, "an expression is missing");
    REQUIRE(!(expr->variables & ~known), "an expression reads a variable that is out of scope");
    return TW_OK;
}

static tw_status check_receivers(tw_verifier *v, const tw_statement *statement,
                                 const tw_core_range *range, int loops) {
    if (!range)
        return TW_OK;
    const tw_expr corners[] = {range->x0, range->y0, range->x1, range->y1};
    for (int i = 0; i < TW_LENGTH(corners); i++)
        TW_TRY(check_expr(v, statement, corners[i], loops));
    return TW_OK;
}

static tw_status note_use(tw_verifier *v, const tw_statement *statement, int index) {
    REQUIRE(is_within(index, v->program->buffers.count), "there is no buffer %d", index);
    const tw_buffer *buffer = tw_buffer_at(v, index);
    tw_buffer_facts *facts = &v->facts[index];
    facts->last_stage = (int)(v->stage - v->program->stages.items);
    if (facts->first_stage < 0)
        facts->first_stage = facts->last_stage;
    if (buffer->role != TW_BUFFER_RING)
        return TW_OK;
    REQUIRE(facts->first_stage == facts->last_stage, "ring '%s' belongs to an earlier stage",
            buffer->name);
    REQUIRE(statement->stream == buffer->producer || statement->stream == buffer->consumer,
            "ring '%s' runs from %s to %s, and no other stream may use it", buffer->name,
            tw_stream_names[buffer->producer], tw_stream_names[buffer->consumer]);
    return TW_OK;
}

static tw_status check_use(tw_verifier *v, const tw_statement *statement, tw_use use, int loops) {
    const tw_region *region = use.region;
    TW_TRY(note_use(v, statement, region->buffer));
    const tw_buffer *buffer = tw_buffer_at(v, region->buffer);
    REQUIRE(!use.writes || buffer->role != TW_BUFFER_CONSTANT, "writes the constant '%s'",
            buffer->name);
    REQUIRE(statement->kind == TW_DO_COPY || tw_is_in_core(buffer->memory),
            "'%s' is in %s, which only a copy can reach", buffer->name,
            tw_memory_names[buffer->memory]);
    REQUIRE(is_within(region->rank, TW_MAX_AXES + 1), "a region has %d axes", region->rank);
    for (int axis = 0; axis < region->rank; axis++)
        TW_TRY(check_expr(v, statement, region->spans[axis].extent, loops));
    return check_expr(v, statement, region->offset, loops);
}

static tw_status check_alignment(tw_verifier *v, const tw_buffer *buffer, int64_t alignment,
                                 const char *reason) {
    REQUIRE_AT(buffer->line, buffer->address % alignment == 0,
               "'%s' is at address %" PRId64 ", which must be a multiple of %" PRId64 ", %s",
               buffer->name, buffer->address, alignment, reason);
    return TW_OK;
}

static tw_status check_copy(tw_verifier *v, const tw_statement *statement, int loops) {
    const tw_copy_op *op = statement->copy;
    const tw_buffer *to = tw_buffer_at(v, op->to.buffer);
    REQUIRE(op->to.rank == op->from.rank, "the target has %d axes and the source %d", op->to.rank,
            op->from.rank);
    for (int axis = 0; op->before && axis < op->to.rank; axis++)
        TW_TRY(check_expr(v, statement, op->before[axis], loops));
    if (op->indices) {
        tw_dtype dtype = tw_buffer_at(v, op->indices->buffer)->dtype;
        REQUIRE(op->indices->rank == 1, "the indices must have one axis");
        REQUIRE(!tw_dtypes[dtype].is_float && !tw_is_packed(dtype), "indices cannot be %s",
                tw_dtypes[dtype].name);
        REQUIRE(is_within(op->indexed.axis, op->to.rank), "there is no axis %d", op->indexed.axis);
        REQUIRE(!op->indexed.scatters || !op->before, "a scatter cannot pad");
    }
    const tw_buffer *from = tw_buffer_at(v, op->from.buffer);
    const tw_mesh *mesh = tw_mesh_of(v->chip);
    for (int end = 0; mesh && from->memory == TW_DRAM && end < 2; end++)
        TW_TRY(check_alignment(v, end ? to : from, tw_dram_read_alignment(mesh),
                               "as at both ends of a read from this chip's DRAM"));
    REQUIRE(!op->receivers || tw_is_in_core(to->memory),
            "'%s' is in no core's memory, so the copy can have no receivers", to->name);
    REQUIRE(!op->receivers || to->role != TW_BUFFER_RING || statement->stream == to->producer,
            "only the producer of ring '%s' may send to it", to->name);
    return check_receivers(v, statement, op->receivers, loops);
}

static tw_status check_matmul(tw_verifier *v, const tw_statement *statement, int loops) {
    const tw_matmul_op *op = statement->matmul;
    REQUIRE(op->a.rank == op->b.rank, "the factors have %d and %d axes", op->a.rank, op->b.rank);
    REQUIRE(op->summed >= 1 && op->c.rank == op->a.rank - op->summed,
            "the result has %d axes and the factors %d, whose last must be summed", op->c.rank,
            op->a.rank);
    bool is_float = tw_dtypes[tw_buffer_at(v, op->a.buffer)->dtype].is_float ||
                    tw_dtypes[tw_buffer_at(v, op->b.buffer)->dtype].is_float;
    const tw_buffer *c = tw_buffer_at(v, op->c.buffer);
    REQUIRE(!is_float || tw_dtypes[c->dtype].is_float,
            "'%s' is %s, which cannot hold floating-point sums", c->name, tw_dtypes[c->dtype].name);
    const tw_region *operands[] = {&op->a, &op->b, &op->c};
    for (int i = 0; i < TW_LENGTH(operands); i++) {
        const tw_buffer *buffer = tw_buffer_at(v, operands[i]->buffer);
        REQUIRE(!v->chip->memories[buffer->memory].size || tw_may_hold(v->chip, buffer->memory, i),
                "'%s' is operand %s, which is not among the %s.operands of %s", buffer->name,
                tw_array_operand_names[i], tw_memory_names[buffer->memory], v->chip->name);
    }
    int64_t tiles = (int64_t)op->subblock_m * op->subblock_n;
    REQUIRE(!tiles || tw_mesh_of(v->chip), "only a mesh chip has sub-blocks");
    REQUIRE(!tiles || tiles <= tw_dst_tiles(v->chip),
            "the sub-block needs %" PRId64 " tiles of Dst, which holds %" PRId64 " in %s", tiles,
            tw_dst_tiles(v->chip), tw_dtypes[v->chip->matrix.accumulate].name);
    return check_expr(v, statement, op->accumulate, loops);
}

static tw_status check_vector(tw_verifier *v, const tw_statement *statement) {
    const tw_vector_op *op = statement->vector;
    tw_error cause;
    REQUIRE(tw_verify_formula(&op->formula, &cause) == TW_OK, "%s", cause.message);
    int rank = op->outputs[0].rank;
    REQUIRE(is_within(op->row_rank, rank + 1), "a row cannot have %d of %d axes", op->row_rank,
            rank);
    tw_use uses[TW_MAX_USES];
    for (int i = 0, count = tw_uses(statement, uses); i < count; i++)
        REQUIRE(uses[i].region->rank == rank, "its regions have %d and %d axes",
                uses[i].region->rank, rank);
    return TW_OK;
}

static tw_status check_operation(tw_verifier *v, const tw_statement *statement, int loops) {
    if (statement->kind == TW_DO_VECTOR)
        TW_TRY(check_vector(v, statement));
    tw_use uses[TW_MAX_USES];
    for (int i = 0, count = tw_uses(statement, uses); i < count; i++)
        TW_TRY(check_use(v, statement, uses[i], loops));
    switch (statement->kind) {
    case TW_DO_COPY:
        return check_copy(v, statement, loops);
    case TW_DO_MATMUL:
        return check_matmul(v, statement, loops);
    case TW_DO_ACQUIRE:
    case TW_DO_RELEASE:
        TW_TRY(note_use(v, statement, statement->buffer));
        REQUIRE(tw_buffer_at(v, statement->buffer)->role == TW_BUFFER_RING, "'%s' is no ring",
                tw_buffer_at(v, statement->buffer)->name);
        return TW_OK;
    case TW_DO_SIGNAL:
    case TW_DO_WAIT:
        REQUIRE(is_within(statement->sync.counter, v->stage->counters.count),
                "there is no counter %d", statement->sync.counter);
        TW_TRY(check_receivers(v, statement, statement->sync.receivers, loops));
        return check_expr(v, statement, statement->sync.amount, loops);
    default:
        return TW_OK;
    }
}

static tw_status check_body(tw_verifier *v, const tw_statements *body, int loops) {
    for (int i = 0; i < body->count; i++) {
        const tw_statement *statement = &body->items[i];
        if (!tw_is_block(statement)) {
            TW_TRY(check_operation(v, statement, loops));
            continue;
        }
        int inner = loops + (statement->kind == TW_DO_FOR);
        REQUIRE(inner <= TW_MAX_DEPTH, "loops nest more than %d deep", TW_MAX_DEPTH);
        TW_TRY(check_expr(v, statement, statement->block.amount, loops));
        TW_TRY(check_body(v, &statement->block.body, inner));
    }
    return TW_OK;
}

static tw_status check_stage(tw_verifier *v, const tw_stage *stage) {
    REQUIRE_AT(stage->line, is_within(stage->layer, v->program->layers.count),
               "a stage names layer %d, which does not exist", stage->layer);
    v->stage = stage;
    int64_t cores = (int64_t)stage->grid_x * stage->grid_y;
    REQUIRE_AT(stage->line, stage->grid_x > 0 && stage->grid_y > 0 && cores <= TW_MAX_STAGE_CORES,
               "a grid must have from 1 to %d cores", TW_MAX_STAGE_CORES);
    const tw_mesh *mesh = tw_mesh_of(v->chip);
    if (mesh && (stage->grid_x > mesh->grid_x || stage->grid_y > mesh->grid_y))
        return tw_fault_at_line(v, TW_DOES_NOT_FIT, stage->line,
                                "the grid needs %d by %d cores, and %s has %d by %d", stage->grid_x,
                                stage->grid_y, v->chip->name, mesh->grid_x, mesh->grid_y);
    if (cores > v->chip->cores)
        return tw_fault_at_line(v, TW_DOES_NOT_FIT, stage->line,
                                "the grid has %" PRId64 " cores, and %s has %" PRId64, cores,
                                v->chip->name, v->chip->cores);
    TW_TRY(check_body(v, &stage->body, 0));
    v->stage = NULL;
    return TW_OK;
}

static tw_status check_layout(tw_verifier *v, const tw_buffer *buffer) {
    const tw_buffer_layout *layout = &buffer->layout;
    const tw_mesh *mesh = tw_mesh_of(v->chip);
    int line = buffer->line;
    if (!layout->columns && !layout->shard_rows && !layout->in_one_bank)
        return TW_OK;
    REQUIRE_AT(line, mesh && !tw_is_in_core(buffer->memory),
               "'%s' can have a layout only in the dram or shared memory of a mesh chip",
               buffer->name);
    REQUIRE_AT(line,
               !layout->in_one_bank ||
                   (buffer->memory == TW_DRAM && layout->bank < mesh->bank_count),
               "'%s' is not in one of the %d DRAM banks", buffer->name, mesh->bank_count);
    if (!layout->shard_rows)
        return TW_OK;
    REQUIRE_AT(line,
               buffer->memory == TW_SHARED && layout->columns &&
                   layout->shard_rows % TW_TILE == 0 && layout->shard_columns % TW_TILE == 0,
               "to have shards, '%s' must be shared and tiled, and they must be whole tiles",
               buffer->name);
    int64_t height = tw_ceil_div(tw_shard_count(buffer), layout->grid_x);
    REQUIRE_AT(line, layout->grid_x <= mesh->grid_x && height <= mesh->grid_y,
               "the shards of '%s' need %d by %" PRId64 " cores, and %s has %d by %d", buffer->name,
               layout->grid_x, height, v->chip->name, mesh->grid_x, mesh->grid_y);
    return TW_OK;
}

static tw_status check_buffer(tw_verifier *v, const tw_buffer *buffer) {
    int line = buffer->line;
    REQUIRE_AT(line, is_within(buffer->elements, TW_MAX_ELEMENTS + 1) && buffer->address >= 0,
               "'%s' has %" PRId64 " elements at address %" PRId64, buffer->name, buffer->elements,
               buffer->address);
    if (tw_mesh_of(v->chip))
        TW_TRY(check_alignment(v, buffer, TW_NOC_ALIGNMENT, "the unit of this chip's transfers"));
    TW_TRY(check_alignment(v, buffer, tw_max(tw_dtypes[buffer->dtype].size, 1),
                           "the size of its elements"));
    TW_TRY(check_layout(v, buffer));
    if (buffer->role != TW_BUFFER_RING) {
        REQUIRE_AT(line, buffer->slots == 1, "'%s' is no ring, so it has one slot", buffer->name);
        return TW_OK;
    }
    REQUIRE_AT(line, tw_is_in_core(buffer->memory) && is_within(buffer->slots - 1, TW_MAX_SLOTS),
               "ring '%s' must have from 1 to %d slots in a core's memory", buffer->name,
               TW_MAX_SLOTS);
    REQUIRE_AT(line, buffer->producer != buffer->consumer, "ring '%s' must join two streams",
               buffer->name);
    return TW_OK;
}

static tw_status check_port(tw_verifier *v, const tw_program_port *port, bool is_input) {
    REQUIRE_AT(0, is_within(port->buffer, v->program->buffers.count), "'%s' has no buffer",
               port->name);
    const tw_buffer *buffer = tw_buffer_at(v, port->buffer);
    REQUIRE_AT(buffer->line, !tw_is_packed(port->type.dtype),
               "'%s' cannot be %s, which only a buffer holds", port->name,
               tw_dtypes[port->type.dtype].name);
    tw_type piece = tw_piece_type(&port->type, &port->cuts);
    REQUIRE_AT(buffer->line, tw_elements(&piece) <= buffer->elements,
               "'%s' is %s, but buffer '%s' has only %" PRId64 " elements", port->name,
               tw_type_text(v->arena, &piece), buffer->name, buffer->elements);
    bool suits = is_input ? buffer->role == TW_BUFFER_INPUT || buffer->role == TW_BUFFER_STATE
                          : buffer->role != TW_BUFFER_TEMPORARY && buffer->role != TW_BUFFER_RING;
    REQUIRE_AT(buffer->line, suits, "%s '%s' cannot be in the %s buffer '%s'",
               is_input ? "input" : "output", port->name, tw_role_names[buffer->role],
               buffer->name);
    return TW_OK;
}

tw_status tw_verify_form(tw_verifier *v) {
    const tw_program *program = v->program;
    REQUIRE_AT(0, program->parameters.count <= TW_MAX_PARAMETERS,
               "there are more than %d parameters", TW_MAX_PARAMETERS);
    TW_TRY(tw_check_parameters(program, v->err));
    TW_TRY(tw_verify_chip_groups(v));
    for (int i = 0; i < program->buffers.count; i++) {
        v->facts[i].first_stage = v->facts[i].last_stage = v->facts[i].now.stage = -1;
        TW_TRY(check_buffer(v, tw_buffer_at(v, i)));
    }
    for (int i = 0; i < program->inputs.count; i++)
        TW_TRY(check_port(v, &program->inputs.items[i], true));
    for (int i = 0; i < program->outputs.count; i++)
        TW_TRY(check_port(v, &program->outputs.items[i], false));
    for (int i = 0; i < program->stages.count; i++)
        TW_TRY(check_stage(v, &program->stages.items[i]));
    return TW_OK;
}
