/* A program's declarations and statements. */
#include "tile/text.h"

#include "base/integer.h"
#include "base/table.h"
#include "tile/text/lexer.h"
#include "tile/text/printer.h"

#include <strings.h>

/* The name, changed if it would hide another. */
static void name_variable(tw_printer *printer, int variable, const char *name) {
    name = name ? name : "i";
    for (int i = 0; i < variable; i++) {
        if (printer->variables[i] && !strcasecmp(printer->variables[i], name)) {
            name_variable(printer, variable, tw_format(printer->text->arena, "%s_", name));
            return;
        }
    }
    printer->variables[variable] = name;
    tw_print_name(printer, name);
}

static void print_point(tw_printer *printer, const char *prefix, tw_expr x, tw_expr y) {
    tw_print(printer->text, " %s (", prefix);
    tw_print_expr(printer, x);
    tw_print(printer->text, ", ");
    tw_print_expr(printer, y);
    tw_print(printer->text, ")");
}

static void print_receivers(tw_printer *printer, const tw_core_range *range) {
    if (range)
        print_point(printer, "to", range->x0, range->y0);
    if (range && (range->x1 != range->x0 || range->y1 != range->y0))
        print_point(printer, "..", range->x1, range->y1);
}

static void print_copy(tw_printer *printer, const tw_copy_op *op) {
    tw_text *text = printer->text;
    tw_print_region(printer, &op->to);
    tw_print(text, " = ");
    tw_print_region(printer, &op->from);
    if (op->before) {
        tw_print(text, " before (");
        for (int axis = 0; axis < op->to.rank; axis++) {
            tw_print(text, "%s", axis ? ", " : "");
            tw_print_expr(printer, op->before[axis]);
        }
        tw_print(text, ") padding ");
        tw_print_scalar(printer, printer->program->buffers.items[op->to.buffer].dtype, op->padding);
    }
    if (op->indices) {
        tw_print(text, " %s ", op->indexed.scatters ? "scatter" : "gather");
        tw_print_region(printer, op->indices);
        tw_print(text, " axis %d stride %" PRId64 " limit %" PRId64, op->indexed.axis,
                 op->indexed.stride, op->indexed.limit);
    }
    print_receivers(printer, op->receivers);
    if (op->busy)
        tw_print(text, " busy %" PRId64, op->busy);
}

static void print_matmul(tw_printer *printer, const tw_matmul_op *op) {
    bool is_fixed = op->accumulate->kind == TW_EXPR_NUMBER;
    tw_print_region(printer, &op->c);
    tw_print(printer->text, " %s ", is_fixed && op->accumulate->value > 0 ? "+=" : "=");
    tw_print_region(printer, &op->a);
    tw_print(printer->text, " * ");
    tw_print_region(printer, &op->b);
    tw_print(printer->text, " as %s%s", tw_dtypes[op->precision].name,
             op->is_joined ? " joined" : "");
    if (op->subblock_m)
        tw_print(printer->text, " subblock %d %d", op->subblock_m, op->subblock_n);
    if (!is_fixed) {
        tw_print(printer->text, " accumulate if ");
        tw_print_condition(printer, op->accumulate);
    }
}

static void print_operation(tw_printer *printer, const tw_statement *statement) {
    tw_statement_kind kind = statement->kind;
    tw_print(printer->text, "%s: %s%s", tw_stream_names[statement->stream],
             tw_statement_names[kind], kind == TW_DO_FENCE ? "" : " ");
    if (kind == TW_DO_COPY) {
        print_copy(printer, statement->copy);
    } else if (kind == TW_DO_MATMUL) {
        print_matmul(printer, statement->matmul);
    } else if (kind == TW_DO_VECTOR) {
        tw_print_vector(printer, statement->vector);
    } else if (kind == TW_DO_ACQUIRE || kind == TW_DO_RELEASE) {
        tw_print_name(printer, printer->program->buffers.items[statement->buffer].name);
    } else if (kind != TW_DO_FENCE) {
        tw_print_name(printer, printer->stage->counters.items[statement->sync.counter]);
        tw_print(printer->text, " %s ", kind == TW_DO_WAIT ? ">=" : "by");
        tw_print_expr(printer, statement->sync.amount);
        if (kind == TW_DO_SIGNAL)
            print_receivers(printer, statement->sync.receivers);
    }
}

static void print_statement(tw_printer *printer, const tw_statement *statement);

static void open_block(tw_printer *printer) {
    tw_print(printer->text, " {");
    printer->indent++;
}

static void finish_block(tw_printer *printer, const tw_statements *body) {
    for (int i = 0; i < body->count; i++)
        print_statement(printer, &body->items[i]);
    printer->indent--;
    tw_print_new_line(printer);
    tw_print(printer->text, "}");
}

static void print_statement(tw_printer *printer, const tw_statement *statement) {
    tw_print_new_line(printer);
    if (statement->kind == TW_DO_FOR) {
        int variable = TW_VAR_LOOP + printer->loops++;
        tw_print(printer->text, "for ");
        name_variable(printer, variable, statement->block.name);
        tw_print(printer->text, " in ");
        tw_print_expr(printer, statement->block.amount);
        open_block(printer);
        finish_block(printer, &statement->block.body);
        printer->variables[variable] = NULL;
        printer->loops--;
    } else if (statement->kind == TW_DO_IF) {
        tw_print(printer->text, "if ");
        tw_print_condition(printer, statement->block.amount);
        open_block(printer);
        finish_block(printer, &statement->block.body);
    } else {
        print_operation(printer, statement);
    }
}

static void print_layout(tw_text *text, const tw_buffer_layout *layout) {
    if (layout->columns)
        tw_print(text, " tiled %" PRId64, layout->columns);
    if (layout->shard_rows)
        tw_print(text, " shards %" PRId64 " %" PRId64 " across %d", layout->shard_rows,
                 layout->shard_columns, layout->grid_x);
    if (layout->in_one_bank)
        tw_print(text, " bank %d", layout->bank);
}

static void print_chip_group(tw_text *text, tw_chip_group group) {
    if (group.size)
        tw_print(text, " among %" PRId64, group.size);
    if (group.stride > 1)
        tw_print(text, " apart %" PRId64, group.stride);
}

static void declare(tw_printer *printer, int index) {
    const tw_buffer *buffer = &printer->program->buffers.items[index];
    tw_text *text = printer->text;
    if (printer->declared[index])
        return;
    printer->declared[index] = true;
    tw_print_new_line(printer);
    tw_print(text, "buffer ");
    tw_print_name(printer, buffer->name);
    if (buffer->role == TW_BUFFER_RING)
        tw_print(text, " ring %s -> %s", tw_stream_names[buffer->producer],
                 tw_stream_names[buffer->consumer]);
    else
        tw_print(text, " %s %s", tw_role_names[buffer->role], tw_memory_names[buffer->memory]);
    if (buffer->role == TW_BUFFER_RING && buffer->memory != TW_SCRATCHPAD)
        tw_print(text, " in %s", tw_memory_names[buffer->memory]);
    tw_print(text, " @%" PRId64 " %s[%" PRId64 "]", buffer->address, tw_dtypes[buffer->dtype].name,
             buffer->elements);
    print_layout(text, &buffer->layout);
    if (buffer->lines.length)
        tw_print(text, " along %" PRId64 ":%" PRId64, buffer->lines.length, buffer->lines.stride);
    if (buffer->role == TW_BUFFER_RING)
        tw_print(text, " slots %d", buffer->slots);
    else if (buffer->node != TW_NONE)
        tw_print(text, " node %d", buffer->node);
    print_chip_group(text, buffer->across);
}

static void declare_used(void *printer, const tw_statement *statement) {
    if (statement->kind == TW_DO_ACQUIRE || statement->kind == TW_DO_RELEASE)
        declare(printer, statement->buffer);
    tw_use uses[TW_MAX_USES];
    for (int i = 0, count = tw_uses(statement, uses); i < count; i++)
        declare(printer, uses[i].region->buffer);
}

/* `latest` gives the last layer of each name, which is the one that the name finds. */
static void print_stage(tw_printer *printer, const tw_stage *stage, const tw_table *latest) {
    const char *layer = printer->program->layers.items[stage->layer].name;
    printer->stage = stage;
    tw_print(printer->text, "\n\nstage ");
    if (tw_table_get_name(latest, layer) == stage->layer)
        tw_print_quoted(printer, layer);
    else
        tw_print(printer->text, "%d", stage->layer);
    if (stage->grid_x > 1 || stage->grid_y > 1)
        tw_print(printer->text, " grid %d %d", stage->grid_x, stage->grid_y);
    if (stage->gap)
        tw_print(printer->text, " gap %" PRId64, stage->gap);
    for (int i = 0; i < stage->counters.count; i++) {
        tw_print(printer->text, "%s ", i ? "," : " counters");
        tw_print_name(printer, stage->counters.items[i]);
    }
    open_block(printer);
    tw_visit(&stage->body, declare_used, printer);
    finish_block(printer, &stage->body);
}

static void print_ports(tw_printer *printer, const char *keyword, const tw_program_port *ports,
                        int count) {
    for (int i = 0; i < count; i++) {
        tw_print(printer->text, "\n%s ", keyword);
        tw_print_quoted(printer, ports[i].name);
        tw_print(printer->text, " %s in ", tw_type_text(printer->text->arena, &ports[i].type));
        tw_print_name(printer, printer->program->buffers.items[ports[i].buffer].name);
        for (int j = 0; j < ports[i].cuts.count; j++) {
            tw_print(printer->text, " cut %d", ports[i].cuts.items[j].axis);
            print_chip_group(printer->text, ports[i].cuts.items[j].group);
        }
    }
}

static void print_heading(tw_printer *printer) {
    const tw_program *program = printer->program;
    tw_print(printer->text, "tile %d\nprogram ", TW_TILE_VERSION);
    tw_print_quoted(printer, program->name);
    for (int i = 0; i < program->notes.count; i++) {
        tw_print(printer->text, "\nnote ");
        tw_print_quoted(printer, program->notes.items[i]);
    }
    for (int i = 0; i < program->parameters.count; i++) {
        const tw_parameter *parameter = &program->parameters.items[i];
        if (TW_VAR_PARAMETER + i == program->chip_variable) {
            printer->variables[program->chip_variable] = parameter->name;
            tw_print(printer->text, "\nchips %" PRId64, tw_chips_of(program));
            continue;
        }
        tw_print(printer->text, "\nparameter ");
        name_variable(printer, TW_VAR_PARAMETER + i, parameter->name);
        tw_print(printer->text, " in %" PRId64 " .. %" PRId64 " = %" PRId64, parameter->range.low,
                 parameter->range.high, parameter->value);
    }
    tw_print(printer->text, "\n");
}

static void print_name_and_macs(tw_printer *printer, const char *name, const char *kind,
                                int64_t macs) {
    tw_print_quoted(printer, name);
    tw_print(printer->text, " kind ");
    tw_print_quoted(printer, kind);
    tw_print(printer->text, " macs %" PRId64, macs);
}

static tw_table print_layers(tw_printer *printer) {
    tw_table latest = {0};
    tw_print(printer->text, "\n");
    for (int i = 0; i < printer->program->layers.count; i++) {
        const tw_program_layer *layer = &printer->program->layers.items[i];
        tw_table_put_name(printer->text->arena, &latest, layer->name, i);
        tw_print(printer->text, "\nlayer ");
        print_name_and_macs(printer, layer->name, layer->kind, layer->macs);
        tw_print(printer->text, " least_bytes %" PRId64, layer->least_bytes);
        if (layer->sparsity.of)
            tw_print(printer->text, " sparsity %" PRId64 ":%" PRId64, layer->sparsity.kept,
                     layer->sparsity.of);
        for (int j = 0; j < layer->joined.count; j++) {
            const tw_joined_layer *joined = &layer->joined.items[j];
            tw_print(printer->text, " with ");
            print_name_and_macs(printer, joined->name, joined->kind, joined->macs);
        }
    }
    return latest;
}

void tw_program_print(tw_text *text, const tw_program *program) {
    tw_printer printer = {text, program, .variables = {"core", "x", "y"},
                          .declared = TW_NEW(text->arena, bool, program->buffers.count)};
    print_heading(&printer);
    for (int i = 0; i < program->buffers.count; i++)
        if (program->buffers.items[i].role != TW_BUFFER_RING)
            declare(&printer, i);
    print_ports(&printer, "input", program->inputs.items, program->inputs.count);
    print_ports(&printer, "output", program->outputs.items, program->outputs.count);
    tw_table latest = print_layers(&printer);
    for (int i = 0; i < program->stages.count; i++)
        print_stage(&printer, &program->stages.items[i], &latest);
    tw_print(text, "\n");
}
