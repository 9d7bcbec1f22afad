/* What all kernels have: declarations, expressions, loops and circular-buffer calls. */
#include "targets/tensix/metalium/source.h"

#include <ctype.h>
#include <string.h>

enum { INDENT = 4 };

const char *tw_cpp_string(tw_arena *arena, const char *text) {
    tw_text literal = {.arena = arena};
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if (isascii(*at) && isprint(*at) && !strchr("\"\\?", *at))
            tw_append(&literal, at, 1);
        else
            tw_print(&literal, "\\%03o", *at);
    }
    return tw_format(arena, "\"%s\"", tw_text_string(&literal));
}

void tw_kernel_line(tw_kernel_source *source, const char *format, ...) {
    tw_text line = {.arena = source->body.arena};
    va_list args;
    va_start(args, format);
    tw_vprint(&line, format, args);
    va_end(args);
    source->indent -= line.bytes[0] == '}';
    tw_print(&source->body, "%*s%s\n", INDENT * source->indent, "", line.bytes);
    source->indent += line.bytes[line.length - 1] == '{';
}

const char *tw_kernel_declare(tw_kernel_source *source, const char *type, const char *name,
                              const char *value) {
    if (tw_table_get_name(&source->declared, name) < 0) {
        tw_table_put_name(source->head.arena, &source->declared, name, 0);
        tw_print(&source->head, "%*s%s %s{%s};\n", INDENT, "", type, name, value);
    }
    return name;
}

tw_ints tw_passed_arguments(tw_arena *arena, const tw_kernel_class *class) {
    tw_ints passed = {0};
    const tw_class_member *members = class->members.items;
    for (int i = 0; i < class->program.arguments.count; i++) {
        bool differs = false;
        for (int k = 1; k < class->members.count; k++)
            differs |= members[k].arguments[i] != members[0].arguments[i];
        if (differs)
            TW_PUSH(arena, passed, i);
    }
    return passed;
}

static const char *argument_text(tw_kernel_source *source, int argument) {
    tw_arena *arena = source->body.arena;
    tw_ints passed = tw_passed_arguments(arena, source->class);
    for (int i = 0; i < passed.count; i++) {
        int word = 2 + source->class->program.tensors.count + i;
        if (passed.items[i] == argument)
            return tw_kernel_declare(source, "const int32_t", tw_format(arena, "arg%d", word),
                                     tw_format(arena, "argument(%d)", word));
    }
    return tw_format(arena, "%" PRId64, source->class->members.items[0].arguments[argument]);
}

static const char *expr_text(tw_kernel_source *source, tw_expr expr, int least_binding) {
    static const struct {
        const char *symbol;
        int binding; /* 0 for a function */
    } operators[] = {[TW_EXPR_ADD] = {"+", 1},         [TW_EXPR_SUB] = {"-", 1},
                     [TW_EXPR_MUL] = {"*", 2},         [TW_EXPR_DIV] = {"floor_div", 0},
                     [TW_EXPR_MOD] = {"floor_mod", 0}, [TW_EXPR_MIN] = {"min_of", 0},
                     [TW_EXPR_MAX] = {"max_of", 0}};
    tw_arena *arena = source->body.arena;
    int argument = tw_argument_index(&source->class->program, expr),
        binding = operators[expr->kind].binding;
    if (argument >= 0)
        return argument_text(source, argument);
    if (expr->kind == TW_EXPR_NUMBER)
        return tw_format(arena, "%" PRId64, expr->value);
    if (expr->kind == TW_EXPR_VARIABLE)
        return source->loops[expr->value - TW_VAR_LOOP];
    const char *left = expr_text(source, expr->left, binding),
               *symbol = operators[expr->kind].symbol;
    const char *right = expr_text(source, expr->right, binding ? binding + 1 : 0);
    if (!binding)
        return tw_format(arena, "%s(%s, %s)", symbol, left, right);
    return tw_format(arena, binding < least_binding ? "(%s %s %s)" : "%s %s %s", left, symbol,
                     right);
}

const char *tw_kernel_expr(tw_kernel_source *source, tw_expr expr) {
    return expr_text(source, expr, 0);
}

static const char *declare_ring(tw_kernel_source *source, const tw_circular_buffer *ring) {
    tw_tiling tiling = ring->tiling;
    return tw_kernel_declare(source, "static constexpr Ring", ring->name,
                             tw_format(source->body.arena,
                                       "%d, %" PRId64 ", %" PRId64 ", {%" PRId64 ", %" PRId64
                                       ", %s}",
                                       (int)(ring - source->plan->buffers.items), ring->pages,
                                       tw_tile_bytes(ring->dtype), tiling.columns, tiling.plane,
                                       tiling.is_flat         ? "Order::flat"
                                       : tiling.is_transposed ? "Order::transposed"
                                                              : "Order::faces"));
}

const char *tw_kernel_ring(tw_kernel_source *source, int buffer) {
    return declare_ring(source, tw_circular_buffer_of(source->plan, buffer));
}

const char *tw_kernel_extra(tw_kernel_source *source, int extra) {
    source->extras |= extra < TW_EXTRA_STATISTICS ? 1U << extra : 0;
    return declare_ring(source, tw_extra_buffer(source->plan, extra));
}

const char *tw_kernel_mirror(tw_kernel_source *source, int buffer) {
    if (!tw_circular_buffer_of(source->plan, buffer)->is_read_back)
        return NULL;
    return declare_ring(source, tw_mirror_of(source->plan, buffer));
}

const char *tw_kernel_block(tw_kernel_source *source, const tw_region_block *block) {
    return tw_format(source->body.arena, "{%s, %" PRId64 ", %" PRId64 "}",
                     tw_kernel_expr(source, block->offset), block->rows.stride,
                     block->columns.stride);
}

const char *tw_kernel_operand_type(tw_kernel_source *source, const char *ring,
                                   const tw_region_block *block) {
    return tw_format(source->body.arena, "Operand<%s, %" PRId64 ", %" PRId64 ">", ring,
                     block->rows.stride, block->columns.stride);
}

static void print_hand_over(tw_kernel_source *source, const tw_statement *statement) {
    static const char *const calls[2][2] = {{"cb_pop_front", "cb_wait_front"},
                                            {"cb_push_back", "cb_reserve_back"}};
    bool produces =
        tw_planned_buffer(source->plan, statement->buffer)->producer == statement->stream;
    const char *ring = tw_kernel_ring(source, statement->buffer);
    tw_kernel_line(source, "%s(%s.index, %s.pages);",
                   calls[produces][statement->kind == TW_DO_ACQUIRE], ring, ring);
}

static void print_matmul(tw_kernel_source *source, const tw_statement *statement) {
    enum { SIDE = 2 }; /* of a sub-block that fits any Dst */
    const tw_matmul_op *op = statement->matmul;
    tw_region_block blocks[TW_MAX_USES];
    tw_blocks_of(statement, blocks);
    tw_kernel_line(source, "multiply<%d, %d, %s>(", op->subblock_m ? op->subblock_m : SIDE,
                   op->subblock_n ? op->subblock_n : SIDE,
                   tw_transposes_b(op) ? "B::transposed" : "B::plain");
    for (int i = 0; i < 3; i++) {
        const char *ring = tw_kernel_ring(source, blocks[i].buffer);
        tw_kernel_line(source, "    /* %c */ %s{%s},", "abc"[i],
                       tw_kernel_operand_type(source, ring, &blocks[i]),
                       tw_kernel_expr(source, blocks[i].offset));
        tw_circular_buffer_of(source->plan, blocks[i].buffer)->feeds_sources |= !blocks[i].writes;
    }
    const char *sizes[3];
    for (int i = 0; i < 3; i++)
        sizes[i] = tw_kernel_expr(source, op->a.spans[i].extent);
    tw_kernel_line(source, "    /* m, n, k */ %s, %s, %s, /* accumulate */ %s > 0);", sizes[0],
                   sizes[1], sizes[2], tw_kernel_expr(source, op->accumulate));
}

static tw_status print_body(tw_kernel_source *source, const tw_statements *body);

static tw_status print_block(tw_kernel_source *source, const tw_statement *statement) {
    tw_arena *arena = source->body.arena;
    const char *amount = tw_kernel_expr(source, statement->block.amount);
    int depth = source->depth;
    if (statement->kind == TW_DO_FOR) {
        const char *index =
            tw_format(arena, "i%d_%s", depth, tw_name_stem(arena, statement->block.name));
        tw_kernel_line(source, "for (int32_t %s = 0; %s < %s; %s++) {", index, index, amount,
                       index);
        source->loops[source->depth++] = index;
    } else {
        tw_kernel_line(source, "if (%s > 0) {", amount);
    }
    TW_TRY(print_body(source, &statement->block.body));
    source->depth = depth;
    tw_kernel_line(source, "}");
    return TW_OK;
}

static tw_status print_body(tw_kernel_source *source, const tw_statements *body) {
    for (int i = 0; i < body->count; i++) {
        const tw_statement *each = &body->items[i];
        if (tw_is_block(each)) {
            TW_TRY(print_block(source, each));
            continue;
        }
        if (each->kind == TW_DO_ACQUIRE || each->kind == TW_DO_RELEASE)
            print_hand_over(source, each);
        if (source->class->engine != TW_ENGINE_COMPUTE)
            tw_print_movement(source, each);
        else if (each->kind == TW_DO_MATMUL)
            print_matmul(source, each);
        else if (each->kind == TW_DO_VECTOR)
            TW_TRY(tw_print_formula_tiles(source, each));
    }
    return TW_OK;
}

static void find_first_operation(void *context, const tw_statement *statement) {
    const tw_statement **first = context;
    if (!*first && (statement->kind == TW_DO_MATMUL || statement->kind == TW_DO_VECTOR))
        *first = statement;
}

static void start_compute(tw_kernel_source *source) {
    const tw_statement *first = NULL;
    tw_visit(&source->class->program.body, find_first_operation, (void *)&first);
    if (!first)
        return;
    tw_region_block blocks[TW_MAX_USES];
    int count = tw_blocks_of(first, blocks);
    const char *in = tw_kernel_ring(source, blocks[0].buffer),
               *out = tw_kernel_ring(source, blocks[count - 1].buffer);
    if (first->kind == TW_DO_MATMUL)
        tw_kernel_line(source, "start_with_product(%s.index, %s.index, %s.index);", in,
                       tw_kernel_ring(source, blocks[1].buffer), out);
    else
        tw_kernel_line(source, "start_with_formula(%s.index, %s.index);", in, out);
    for (int extra = TW_EXTRA_ZEROS; extra <= TW_EXTRA_ONES; extra++)
        if (source->extras >> extra & 1)
            tw_kernel_line(source, "make_constant(%s.index, %d.0f);",
                           tw_kernel_extra(source, extra), extra == TW_EXTRA_ONES);
    for (int i = 0; i < source->plan->buffers.count; i++)
        if (source->plan->buffers.items[i].is_held) {
            const char *held = declare_ring(source, &source->plan->buffers.items[i]);
            tw_kernel_line(source, "hold(%s.index, %s.pages);", held, held);
        }
}

tw_status tw_print_kernel(tw_stage_plan *plan, const tw_kernel_class *class, const char **body) {
    tw_arena *arena = plan->arena;
    tw_kernel_source source = {plan, class, .head.arena = arena, .body.arena = arena, .indent = 1};
    bool computes = class->engine == TW_ENGINE_COMPUTE;
    TW_TRY(print_body(&source, &class->program.body));
    if (!computes)
        tw_end_movement(&source);
    /* The start comes last, as it makes the constant tiles that the rest turned out to need. */
    const char *rest = tw_text_string(&source.body);
    source.body = (tw_text){.arena = arena};
    if (computes)
        start_compute(&source);
    *body = tw_format(arena, "%s%s%s%s", tw_text_string(&source.head),
                      source.head.length ? "\n" : "", tw_text_string(&source.body), rest);
    return TW_OK;
}

const char *tw_kernel_file(const tw_stage_plan *plan, const tw_kernel_class *class,
                           const char *body) {
    tw_text text = {.arena = plan->arena};
    bool computes = class->engine == TW_ENGINE_COMPUTE;
    tw_print(&text,
             "// %s of stage %d, layer %s, and of any later one that is alike.\n// Written by "
             "tilewright.\n",
             class->name, plan->number,
             tw_cpp_string(plan->arena, plan->program->layers.items[plan->stage.layer].name));
    /* Inside the namespace, our names hide Metalium's many global ones. */
    const char *name = tw_format(plan->arena, "stage%d_%s", plan->number, class->name);
    tw_print(&text, "#include \"../%s.hpp\"\n\nnamespace tilewright {\n\n",
             computes ? "compute" : "pieces");
    tw_print(&text, "inline void %s() {\n%s}\n\n} // namespace tilewright\n\n", name, body);
    tw_print(&text,
             computes ? "COMPUTE_KERNEL(%s)\n" : "void kernel_main() { tilewright::%s(); }\n",
             name);
    return text.bytes;
}
