/* Writing a finished plan as a tile program. */
#include "map/emit/emit.h"
#include "map/mapper.h"

#include "base/integer.h"

static void declare_values(tw_program *program, tw_mapper *mapper) {
    static const char *const prefixes[] = {[TW_BUFFER_TEMPORARY] = "t",
                                           [TW_BUFFER_INPUT] = "in",
                                           [TW_BUFFER_CONSTANT] = "w",
                                           [TW_BUFFER_OUTPUT] = "out",
                                           [TW_BUFFER_STATE] = "state"};
    for (int i = 0; i < mapper->values.count; i++) {
        tw_value *value = &mapper->values.items[i];
        if (!value->uses && !value->is_port)
            continue;
        value->buffer = program->buffers.count;
        tw_buffer buffer = tw_value_buffer(value, value->memory);
        buffer.name = tw_format(program->arena, "%s%d", prefixes[value->role], i);
        TW_PUSH(program->arena, program->buffers, buffer);
    }
}

static tw_program_port port_of(const tw_mapper *mapper, const tw_port *port) {
    return (tw_program_port){port->name, tw_node_at(mapper->graph, port->node)->type,
                             mapper->values.items[tw_value_home(mapper, port->node)].buffer};
}

/* The elements that no schedule could leave untouched. */
static int64_t touched_elements(const tw_map_work *work, const tw_work_operand *operand) {
    int64_t elements = 1;
    for (int i = 0; i < operand->dim_count; i++) {
        const tw_axis *axis = &work->axes[operand->dims[i]];
        int64_t extent = axis->extent;
        if (axis->role == TW_AXIS_WINDOW && axis->window.spread == 1) {
            const tw_window *window = &axis->window;
            int64_t positions = work->axes[axis->position].extent;
            int64_t reach =
                (positions - 1) * window->stride + (window->taps - 1) * window->dilation + 1;
            extent = tw_min(extent, tw_min(reach - window->before, positions * window->taps));
        }
        elements = tw_mul_sat(elements, tw_max(extent, 0));
    }
    return elements;
}

static void add_to_layer(tw_program_layer *layer, const tw_mapper *mapper, const tw_map_work *work,
                         int64_t *counted) {
    layer->macs = tw_add_sat(layer->macs, work->macs);
    for (int i = 0; i < work->operand_count; i++) {
        const tw_work_operand *operand = &work->operands[i];
        const tw_value *value = &mapper->values.items[operand->value];
        if (operand->chained || value->role == TW_BUFFER_TEMPORARY || value->memory != TW_DRAM ||
            operand->use == TW_USE_INDICES)
            continue;
        int64_t fresh =
            tw_min(touched_elements(work, operand), value->elements - counted[operand->value]);
        counted[operand->value] += fresh;
        layer->least_bytes += tw_dtype_bytes(value->dtype, fresh);
    }
}

/* The program outlives the mapper, so it needs formulas of its own. */
static void bind_work(tw_arena *arena, const tw_mapper *mapper, tw_map_work *work) {
    work->formula.steps = TW_CLONE(arena, work->formula.steps, work->formula.count);
    for (tw_work_operand *operand = work->operands; operand < work->operands + work->operand_count;
         operand++) {
        operand->buffer = mapper->values.items[operand->value].buffer;
        operand->holders = mapper->values.items[operand->value].holders;
    }
}

static void join_other_products(tw_program *program, const tw_group *group) {
    for (const tw_map_work *work = group->works; work < group->works + group->count; work++) {
        const tw_layer *own = &program->graph->layers.items[work->layer];
        tw_program_layer *row = &TW_LAST(program->layers);
        if (!work->macs || work->layer == tw_main_work(group)->layer)
            continue;
        if (!row->joined.count || TW_LAST(row->joined).name != own->name)
            TW_PUSH(program->arena, row->joined, (tw_joined_layer){own->name, own->kind, 0});
        TW_LAST(row->joined).macs = tw_add_sat(TW_LAST(row->joined).macs, work->macs);
    }
}

static void add_notes(tw_program *program, const tw_mapper *mapper) {
    bool narrows = false, gathers = false;
    for (int i = 0; i < mapper->stages.count; i++) {
        const tw_map_work *work = tw_main_work(&mapper->stages.items[i].group);
        narrows |= work->kind == TW_NEST_CONTRACTION && !tw_dtypes[work->precision].is_float &&
                   tw_dtypes[work->formula.steps[0].dtype].is_float;
        gathers |= work->kind == TW_NEST_INDEXED;
    }
    bool multicasts = false;
    for (int i = 0; i < mapper->values.count; i++)
        multicasts |= mapper->values.items[i].holders > 1;
    if (multicasts && !tw_chip_states(mapper->chip, "noc.bandwidth"))
        TW_PUSH(program->arena, program->notes,
                "Cores multicast their results to each other at the default noc.bandwidth, which "
                "is an estimate.");
    if (narrows)
        TW_PUSH(program->arena, program->notes,
                "The arrays multiply integers only, so floating-point products are timed as if "
                "the model were quantised, but tensors keep their size; --dtype fp8 gives them one "
                "byte.");
    if (gathers)
        TW_PUSH(program->arena, program->notes,
                "Each index of a gather or scatter is timed as a separate row of memory.");
}

tw_program *tw_assemble_program(tw_arena *arena, tw_mapper *mapper) {
    const tw_graph *graph = mapper->graph;
    tw_program *program = TW_NEW(arena, tw_program, 1);
    *program = (tw_program){.arena = arena, .name = graph->name, .graph = graph};
    tw_count_holders(mapper);
    declare_values(program, mapper);
    for (int i = 0; i < graph->inputs.count; i++)
        TW_PUSH(arena, program->inputs, port_of(mapper, &graph->inputs.items[i]));
    for (int i = 0; i < graph->outputs.count; i++)
        TW_PUSH(arena, program->outputs, port_of(mapper, &graph->outputs.items[i]));

    int64_t *counted = TW_NEW(mapper->arena, int64_t, mapper->values.count);
    for (int i = 0, source = -1; i < mapper->stages.count; i++) {
        tw_planned_stage *planned = &mapper->stages.items[i];
        tw_group *group = &planned->group;
        if (tw_main_work(group)->layer != source) {
            source = tw_main_work(group)->layer;
            const tw_layer *layer = &graph->layers.items[source];
            TW_PUSH(arena, program->layers,
                    (tw_program_layer){
                        .name = layer->name, .kind = layer->kind, .sparsity = layer->sparsity});
        }
        for (int j = 0; j < group->count; j++) {
            bind_work(arena, mapper, &group->works[j]);
            add_to_layer(&TW_LAST(program->layers), mapper, &group->works[j], counted);
        }
        tw_stage stage = tw_emit_stage(program, group, tw_best_of(planned->choice), planned->base);
        stage.layer = program->layers.count - 1;
        TW_PUSH(arena, program->stages, stage);
        join_other_products(program, group);
    }
    add_notes(program, mapper);
    return program;
}
