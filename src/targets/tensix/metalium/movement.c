/* The copies, fences, signals and waits of a movement kernel. */
#include "targets/tensix/metalium/source.h"

#include <string.h>

static const char *tensor_text(tw_kernel_source *source, int buffer) {
    tw_arena *arena = source->body.arena;
    const tw_buffer *tensor = tw_planned_buffer(source->plan, buffer);
    const tw_buffer_layout *layout = &tensor->layout;
    int word = 0;
    while (source->class->program.tensors.items[word] != buffer)
        word++;
    tw_text value = {.arena = arena};
    tw_print(&value, "tensor_address(%d), %" PRId64 ", {%" PRId64 ", 0, Order::faces}", word,
             tw_tile_bytes(tensor->dtype), tw_tensor_columns(tensor));
    if (layout->shard_rows)
        tw_print(&value, ", %" PRId64 ", %" PRId64 ", %d", layout->shard_rows / TW_TILE,
                 layout->shard_columns / TW_TILE, layout->grid_x);
    return tw_kernel_declare(source, layout->shard_rows ? "const Sharded" : "const Interleaved",
                             tw_format(arena, "tensor%d", word), value.bytes);
}

static const char *slot_text(tw_kernel_source *source, const tw_statement *statement, int buffer) {
    bool produces = tw_planned_buffer(source->plan, buffer)->producer == statement->stream;
    return tw_format(source->body.arena, "%s(%s)", produces ? "back" : "front",
                     tw_kernel_ring(source, buffer));
}

static const char *cores_text(tw_kernel_source *source, const tw_core_range *cores) {
    if (!cores)
        return "Cores::self()";
    const tw_expr corners[] = {cores->x0, cores->y0, cores->x1, cores->y1};
    tw_text text = {.arena = source->body.arena};
    for (int i = 0; i < TW_LENGTH(corners); i++)
        tw_print(&text, "%s%s", i ? ", " : "Cores{", tw_kernel_expr(source, corners[i]));
    tw_print(&text, "}");
    return text.bytes;
}

static const char *end_text(tw_kernel_source *source, const tw_statement *statement, int buffer) {
    return tw_circular_buffer_of(source->plan, buffer) ? slot_text(source, statement, buffer)
                                                       : tensor_text(source, buffer);
}

static const char *spare_page(tw_kernel_source *source) {
    int page = source->class->engine == TW_ENGINE_DM0 ? TW_EXTRA_DM0_PAGE : TW_EXTRA_DM1_PAGE;
    return tw_format(source->body.arena, "get_write_ptr(%s.index)", tw_kernel_extra(source, page));
}

/* The source's block, moved by a gather's index. */
static const char *source_block(tw_kernel_source *source, const tw_copy_op *op,
                                const tw_region_block *from) {
    const char *block = tw_kernel_block(source, from);
    if (!op->indices)
        return block;
    const char *list = tensor_text(source, op->indices->buffer),
               *place = tw_kernel_expr(source, op->indices->offset);
    return tw_format(source->body.arena,
                     "Block%s.moved(%" PRId64 " * read_index(%s, %s, %" PRId64 ", %s))", block,
                     op->indexed.stride, list, place, op->indexed.limit, spare_page(source));
}

static void print_transfer(tw_kernel_source *source, const tw_statement *statement,
                           const tw_region_block *from, const tw_region_block *to) {
    bool in_pieces = tw_facts_of(source->plan, statement)->in_pieces;
    bool reads = tw_circular_buffer_of(source->plan, to->buffer),
         writes = !reads && tw_circular_buffer_of(source->plan, from->buffer);
    const char *call = in_pieces ? "copy_pieces"
                       : reads   ? "read_tiles"
                       : writes  ? "write_tiles"
                                 : "fetch_tiles";
    const char *end = end_text(source, statement, from->buffer);
    tw_kernel_line(source, "%s(%s, %s,", call, end, source_block(source, statement->copy, from));
    end = end_text(source, statement, to->buffer);
    tw_kernel_line(source, "    %s, %s,", end, tw_kernel_block(source, to));
    const char *rows = tw_kernel_expr(source, to->rows.extent),
               *columns = tw_kernel_expr(source, to->columns.extent);
    tw_kernel_line(source, "    /* rows, columns */ %s, %s%s%s);", rows, columns,
                   in_pieces ? ", " : "", in_pieces ? spare_page(source) : "");
    source->writes |= writes;
}

static void print_fill(tw_kernel_source *source, const tw_statement *statement) {
    int buffer = statement->copy->to.buffer;
    float value = (float)tw_scalar_value(tw_planned_buffer(source->plan, buffer)->dtype,
                                         statement->copy->padding);
    uint32_t word;
    memcpy(&word, &value, sizeof word);
    if (tw_circular_buffer_of(source->plan, buffer)->dtype != TW_F32)
        word = (word & 0xffff0000) | word >> 16;
    tw_kernel_line(source, "fill_slot(%s, 0x%" PRIx32 ");", slot_text(source, statement, buffer),
                   word);
}

static void print_send(tw_kernel_source *source, const tw_statement *statement,
                       const tw_region_block *from, const tw_region_block *to) {
    static const struct {
        const char *test, *call, *address, *count;
    } deliveries[] = {[TW_TO_ONE] = {"cores.count() == 1", "noc_async_write", "address", ""},
                      [TW_TO_OTHERS] = {"cores.count() > 1", "noc_async_write_multicast",
                                        "multicast_address", ", cores.others()"},
                      [TW_TO_SELF_TOO] = {"cores.count() > 1 && cores.has_self()",
                                          "noc_async_write_multicast_loopback_src",
                                          "multicast_address", ", cores.count()"}};
    unsigned wanted = tw_facts_of(source->plan, statement)->deliveries;
    const char *block = tw_kernel_block(source, to),
               *rows = tw_kernel_expr(source, to->rows.extent);
    const char *columns = tw_kernel_expr(source, to->columns.extent),
               *ring = tw_kernel_ring(source, to->buffer);
    tw_kernel_line(source, "if (const Stretch part = stretch(%s, %s, %s, %s); part.bytes > 0) {",
                   ring, block, rows, columns);
    tw_kernel_line(source, "const auto cores = %s;",
                   cores_text(source, statement->copy->receivers));
    tw_kernel_line(source, "const uint32_t from = %s.address + part.start;",
                   slot_text(source, statement, from->buffer));
    tw_kernel_line(source, "const uint32_t to = %s.address + part.start;",
                   slot_text(source, statement, to->buffer));
    bool chooses = wanted & (wanted - 1);
    for (int i = TW_DELIVERY_COUNT - 1; i >= 0; i--) {
        if (!(wanted >> i & 1))
            continue;
        if (chooses)
            tw_kernel_line(source, "%sif (%s)", wanted >> i > 1 ? "else " : "", deliveries[i].test);
        tw_kernel_line(source, "%s%s(from, cores.%s(to), part.bytes%s);", chooses ? "    " : "",
                       deliveries[i].call, deliveries[i].address, deliveries[i].count);
    }
    tw_kernel_line(source, "}");
    source->writes = true;
}

static void print_copy(tw_kernel_source *source, const tw_statement *statement) {
    tw_region_block blocks[TW_MAX_USES];
    tw_blocks_of(statement, blocks);
    const tw_region_block *from = &blocks[0], *to = &blocks[1];
    const tw_operation_facts *facts = tw_facts_of(source->plan, statement);
    if (facts->deliveries)
        print_send(source, statement, from, to);
    else if (facts->elements > 0)
        print_transfer(source, statement, from, to);
}

static void print_sync(tw_kernel_source *source, const tw_statement *statement) {
    tw_arena *arena = source->body.arena;
    int counter = statement->sync.counter;
    const char *name = tw_format(arena, "semaphore%d_%s", counter,
                                 tw_name_stem(arena, source->plan->stage.counters.items[counter]));
    tw_kernel_declare(source, "const uint32_t", name,
                      tw_format(arena, "get_semaphore(%d)", counter));
    const char *amount = tw_kernel_expr(source, statement->sync.amount);
    if (statement->kind == TW_DO_WAIT) {
        tw_kernel_line(source, "wait_for(%s, %s);", name, amount);
        return;
    }
    const char *cores = cores_text(source, statement->sync.receivers);
    if (source->plan->is_announced[counter]) {
        const char *total = tw_kernel_declare(
            source, "uint32_t", tw_format(arena, "total%d", (int)source->declared.count), "0");
        tw_kernel_line(source, "announce(%s, %s += %s, %s);", name, total, amount, cores);
        source->writes = true;
    } else {
        tw_kernel_line(source, "increment(%s, %s, %s);", name, amount, cores);
        source->increments = true;
    }
}

void tw_print_movement(tw_kernel_source *source, const tw_statement *statement) {
    if (tw_is_fill(statement))
        print_fill(source, statement);
    else if (statement->kind == TW_DO_COPY)
        print_copy(source, statement);
    else if (statement->kind == TW_DO_SIGNAL || statement->kind == TW_DO_WAIT)
        print_sync(source, statement);
    else if (statement->kind == TW_DO_FENCE)
        tw_kernel_line(source, "fence();");
}

void tw_end_movement(tw_kernel_source *source) {
    if (source->writes)
        tw_kernel_line(source, "noc_async_write_barrier();");
    if (source->increments)
        tw_kernel_line(source, "noc_async_atomic_barrier();");
}
