/* Writing a finished plan as a tile program. */
#include "map/emit/emit.h"
#include "map/group/library.h"
#include "map/mapper.h"
#include "map/place/formats.h"

#include "base/integer.h"

/* Each sub-batch has temporaries of its own, at the same addresses. */
static void declare_values(tw_program *program, tw_mapper *mapper, int64_t sub_batch) {
    static const char *const prefixes[] = {[TW_BUFFER_TEMPORARY] = "t",
                                           [TW_BUFFER_INPUT] = "in",
                                           [TW_BUFFER_CONSTANT] = "w",
                                           [TW_BUFFER_OUTPUT] = "out",
                                           [TW_BUFFER_STATE] = "state"};
    for (int i = 0; i < mapper->values.count; i++) {
        tw_value *value = &mapper->values.items[i];
        if ((!value->uses && !value->is_port) || (sub_batch && value->role != TW_BUFFER_TEMPORARY))
            continue;
        value->buffer = program->buffers.count;
        tw_buffer buffer = tw_value_buffer(value, value->memory);
        buffer.name = sub_batch ? tw_format(program->arena, "t%d_%" PRId64, i, sub_batch)
                                : tw_format(program->arena, "%s%d", prefixes[value->role], i);
        TW_PUSH(program->arena, program->buffers, buffer);
    }
}

static tw_program_port port_of(const tw_mapper *mapper, const tw_port *port) {
    return (tw_program_port){port->name, tw_node_at(mapper->graph, port->node)->type,
                             .buffer =
                                 mapper->values.items[tw_value_home(mapper, port->node)].buffer};
}

/* Each element counts in the roofline of the first layer that loads or stores it. */
static void add_least_bytes(tw_program_layer *layer, const tw_value *value, int64_t elements,
                            int64_t *counted) {
    int64_t fresh = tw_min(elements, value->elements - *counted);
    *counted += fresh;
    layer->least_bytes += tw_dtype_bytes(value->dtype, fresh);
}

static void add_pieces_to_layer(tw_program_layer *layer, const tw_mapper *mapper,
                                const tw_fetch_pieces *pieces, int64_t *counted) {
    for (const tw_fetch_piece *piece = pieces->items;
         piece && piece < pieces->items + pieces->count; piece++) {
        const tw_value *copy = &mapper->values.items[piece->to];
        tw_buffer buffer = tw_value_buffer(copy, copy->memory);
        add_least_bytes(layer, copy, tw_piece_elements(&buffer, piece), &counted[piece->from]);
    }
}

static void add_to_layer(tw_program_layer *layer, const tw_mapper *mapper, const tw_map_work *work,
                         int64_t *counted) {
    layer->macs = tw_add_sat(layer->macs, tw_mul_sat(work->macs, mapper->sub_batches));
    for (int i = 0; i < work->operand_count; i++) {
        const tw_work_operand *operand = &work->operands[i];
        const tw_value *value = &mapper->values.items[operand->value];
        if (!operand->chained && value->role != TW_BUFFER_TEMPORARY && value->memory == TW_DRAM &&
            operand->use != TW_USE_INDICES)
            add_least_bytes(layer, value,
                            tw_mul_sat(tw_touched_elements(work, operand),
                                       value->slice ? mapper->sub_batches : 1),
                            &counted[operand->value]);
    }
}

/* The program outlives the mapper, so it needs formulas of its own. */
static void bind_work(tw_arena *arena, const tw_mapper *mapper, int64_t sub_batch,
                      tw_map_work *work) {
    work->formula.steps = TW_CLONE(arena, work->formula.steps, work->formula.count);
    for (tw_work_operand *operand = work->operands; operand < work->operands + work->operand_count;
         operand++) {
        const tw_value *value = &mapper->values.items[operand->value];
        operand->buffer = value->buffer;
        operand->holders = value->holders;
        if (value->role != TW_BUFFER_TEMPORARY && !operand->chained)
            operand->access.offset += sub_batch * value->slice;
    }
}

static void join_other_products(tw_program *program, const tw_group *group, int64_t sub_batches) {
    for (const tw_map_work *work = group->works; work < group->works + group->count; work++) {
        const tw_layer *own = &program->graph->layers.items[work->layer];
        tw_program_layer *row = &TW_LAST(program->layers);
        if (!work->macs || work->layer == tw_main_work(group)->layer)
            continue;
        if (!row->joined.count || TW_LAST(row->joined).name != own->name)
            TW_PUSH(program->arena, row->joined, (tw_joined_layer){own->name, own->kind, 0});
        TW_LAST(row->joined).macs =
            tw_add_sat(TW_LAST(row->joined).macs, tw_mul_sat(work->macs, sub_batches));
    }
}

static int declare_for_trial(tw_program *program, const tw_value *value) {
    tw_buffer buffer = tw_value_buffer(value, value->memory);
    buffer.name = "value";
    TW_PUSH(program->arena, program->buffers, buffer);
    return program->buffers.count - 1;
}

tw_status tw_time_with_pieces(const tw_mapper *mapper, const tw_planned_stage *stage,
                              int64_t *cycles, tw_error *err) {
    tw_program program = {.arena = tw_arena_create(mapper->arena), .name = "trial"};
    const tw_value *values = mapper->values.items;
    tw_group group = tw_group_copy(program.arena, &stage->group);
    for (tw_map_work *work = group.works; work < group.works + group.count; work++)
        for (int i = 0; i < work->operand_count; i++)
            work->operands[i].buffer =
                declare_for_trial(&program, &values[work->operands[i].value]);
    tw_fetch_pieces pieces = {0};
    for (int i = 0; i < stage->pieces.count; i++) {
        tw_fetch_piece piece = stage->pieces.items[i];
        piece.from = declare_for_trial(&program, &values[piece.from]);
        piece.to = declare_for_trial(&program, &values[piece.to]);
        TW_PUSH(program.arena, pieces, piece);
    }
    tw_stage trial = tw_emit_stage(&program, &group, tw_best_of(stage->choice), stage->base);
    tw_trial_time time = {0};
    tw_status status =
        tw_add_pieces(&program, mapper->chip, &trial, tw_cores_of(stage->choice), &pieces)
            ? tw_time_trial(mapper->options->trials, &program, &trial, mapper->chip, INT64_MAX,
                            &time, err)
            : tw_fail(err, TW_UNSUPPORTED, "a stage's grid cannot grow to fetch");
    *cycles = tw_priced_cycles(mapper, &time);
    tw_arena_destroy(program.arena);
    return status;
}

static void note_unmet_fetches(tw_program *program, const tw_mapper *mapper) {
    for (int i = 0; i < mapper->stages.count; i++) {
        const tw_planned_stage *stage = &mapper->stages.items[i];
        if (!stage->misses_pinned_fetch)
            continue;
        TW_PUSH(program->arena, program->notes,
                tw_format(program->arena,
                          "Layer '%s' reads its constants from DRAM although a fetch is pinned, as "
                          "the stage before it has no room for them.",
                          tw_layer_name(mapper, tw_main_work(&stage->group))));
        return;
    }
}

static void add_notes(tw_program *program, const tw_mapper *mapper) {
    bool narrows = false, gathers = false;
    for (int i = 0; i < mapper->stages.count; i++) {
        const tw_map_work *work = tw_main_work(&mapper->stages.items[i].group);
        narrows |= work->kind == TW_NEST_CONTRACTION && !tw_dtypes[work->precision].is_float &&
                   (tw_dtypes[tw_element_dtype(work->operands[0].dtype)].is_float ||
                    tw_dtypes[tw_element_dtype(work->operands[1].dtype)].is_float);
        gathers |= work->kind == TW_NEST_INDEXED;
    }
    bool multicasts = false;
    for (int i = 0; i < mapper->values.count; i++)
        multicasts |= mapper->values.items[i].holders > 1;
    if (multicasts && !tw_chip_states(mapper->chip, "noc.bandwidth"))
        TW_PUSH(program->arena, program->notes,
                "Cores multicast their results to each other at the default noc.bandwidth, which "
                "is an estimate.");
    note_unmet_fetches(program, mapper);
    if (mapper->sub_batches > 1)
        TW_PUSH(program->arena, program->notes,
                tw_format(program->arena,
                          "The batch runs as %" PRId64 " sub-batches, one after the other.",
                          mapper->sub_batches));
    if (narrows)
        TW_PUSH(program->arena, program->notes,
                tw_format(
                    program->arena,
                    "The arrays multiply integers only, so floating-point products are timed as if "
                    "the model were quantised%s.",
                    mapper->options->overrides_dtype
                        ? ""
                        : ", but tensors keep their size; --dtype int8 gives them one byte"));
    if (gathers)
        TW_PUSH(program->arena, program->notes,
                "Each index of a gather or scatter is timed as a separate row of memory.");
}

/* Gives each stage's place among the program's layers. */
static const int *list_layers(tw_program *program, const tw_mapper *mapper) {
    int *places = TW_NEW(mapper->arena, int, mapper->stages.count);
    int64_t *counted = TW_NEW(mapper->arena, int64_t, mapper->values.count);
    for (int i = 0, source = -1; i < mapper->stages.count; i++) {
        const tw_planned_stage *planned = &mapper->stages.items[i];
        const tw_group *group = &planned->group;
        if (tw_main_work(group)->layer != source) {
            source = tw_main_work(group)->layer;
            const tw_layer *layer = &mapper->graph->layers.items[source];
            TW_PUSH(program->arena, program->layers,
                    (tw_program_layer){
                        .name = layer->name, .kind = layer->kind, .sparsity = layer->sparsity});
        }
        for (int j = 0; j < group->count; j++)
            add_to_layer(&TW_LAST(program->layers), mapper, &group->works[j], counted);
        add_pieces_to_layer(&TW_LAST(program->layers), mapper, &planned->pieces, counted);
        join_other_products(program, group, mapper->sub_batches);
        places[i] = program->layers.count - 1;
    }
    return places;
}

static tw_stage emit_planned(tw_program *program, const tw_mapper *mapper,
                             const tw_planned_stage *planned, int64_t sub_batch) {
    tw_arena *scratch = tw_arena_create(mapper->arena);
    tw_group group = tw_group_copy(scratch, &planned->group);
    for (int i = 0; i < group.count; i++)
        bind_work(program->arena, mapper, sub_batch, &group.works[i]);
    tw_fetch_pieces pieces = {0};
    for (int i = 0; i < planned->pieces.count; i++) {
        tw_fetch_piece piece = planned->pieces.items[i];
        piece.from = mapper->values.items[piece.from].buffer;
        piece.to = mapper->values.items[piece.to].buffer;
        TW_PUSH(scratch, pieces, piece);
    }
    tw_stage stage = tw_emit_stage(program, &group, tw_best_of(planned->choice), planned->base);
    tw_add_pieces(program, mapper->chip, &stage, tw_cores_of(planned->choice), &pieces);
    stage.gap = tw_gap_before(&mapper->rules, mapper->graph, &group);
    stage.gap -= program->stages.count ? 0 : mapper->rules.gap; /* the launch is in its place */
    stage.gap += tw_library_setup(mapper, &group, !program->stages.count);
    tw_arena_destroy(scratch);
    return stage;
}

tw_program *tw_assemble_program(tw_arena *arena, tw_mapper *mapper) {
    const tw_graph *graph = mapper->graph;
    tw_program *program = TW_NEW(arena, tw_program, 1);
    *program = (tw_program){.arena = arena, .name = graph->name, .graph = graph};
    tw_count_holders(mapper);
    declare_values(program, mapper, 0);
    for (int i = 0; i < graph->inputs.count; i++)
        TW_PUSH(arena, program->inputs, port_of(mapper, &graph->inputs.items[i]));
    for (int i = 0; i < graph->outputs.count; i++)
        TW_PUSH(arena, program->outputs, port_of(mapper, &graph->outputs.items[i]));

    const int *layers = list_layers(program, mapper);
    for (int64_t sub_batch = 0; sub_batch < mapper->sub_batches; sub_batch++) {
        if (sub_batch)
            declare_values(program, mapper, sub_batch);
        for (int i = 0; i < mapper->stages.count; i++) {
            tw_stage stage = emit_planned(program, mapper, &mapper->stages.items[i], sub_batch);
            stage.layer = layers[i];
            TW_PUSH(arena, program->stages, stage);
        }
    }
    tw_lay_out_blocks(program, mapper->chip);
    add_notes(program, mapper);
    return program;
}
