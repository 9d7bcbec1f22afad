/* Giving a launch a verified program. */
#include "host/block.h"
#include "host/objective.h"

#include <inttypes.h>

static tw_status check_ports(tw_arena *arena, const char *side, const tw_program_port *ports,
                             int count, const tw_graph *graph, const tw_ports *wanted,
                             tw_error *err) {
    if (count != wanted->count)
        return tw_fail(err, TW_BAD_INPUT, "the program has %d %ss, but the model has %d", count,
                       side, wanted->count);
    for (int i = 0; i < count; i++) {
        const tw_type *type = &tw_node_at(graph, wanted->items[i].node)->type;
        tw_type piece = tw_piece_type(&ports[i].type, &ports[i].cuts);
        if (!tw_same_type(&piece, type))
            return tw_fail(err, TW_BAD_INPUT, "%s '%s' is %s in the program, but %s in the model",
                           side, ports[i].name, tw_type_text(arena, &piece),
                           tw_type_text(arena, type));
    }
    return TW_OK;
}

static tw_status check_node(const tw_graph *graph, const tw_buffer *buffer, tw_error *err) {
    bool is_constant = buffer->role == TW_BUFFER_CONSTANT;
    if (buffer->node == TW_NONE)
        return is_constant ? tw_fail(err, TW_BAD_INPUT, "it is a constant, but names no node")
                           : TW_OK;
    if (buffer->node < 0 || buffer->node >= graph->nodes.count)
        return tw_fail(err, TW_BAD_INPUT, "the model has no node %d", buffer->node);
    const tw_node *node = tw_node_at(graph, buffer->node);
    if (is_constant && !node->is_constant)
        return tw_fail(err, TW_BAD_INPUT, "node %d of the model is not a constant", buffer->node);
    if (buffer->elements < tw_elements(&node->type))
        return tw_fail(err, TW_BAD_INPUT,
                       "it has %" PRId64 " elements, but node %d of the model has %" PRId64,
                       buffer->elements, buffer->node, tw_elements(&node->type));
    return TW_OK;
}

static tw_status bind(tw_arena *arena, tw_program *program, const tw_graph *graph, tw_error *err) {
    TW_TRY(check_ports(arena, "input", program->inputs.items, program->inputs.count, graph,
                       &graph->inputs, err));
    TW_TRY(check_ports(arena, "output", program->outputs.items, program->outputs.count, graph,
                       &graph->outputs, err));
    for (int i = 0; i < program->buffers.count; i++)
        if (check_node(graph, &program->buffers.items[i], err) != TW_OK)
            return tw_context(err, "buffer '%s'", program->buffers.items[i].name);
    program->graph = graph;
    return TW_OK;
}

static bool has_derived_constants(const tw_program *program, const tw_graph *graph) {
    for (int i = 0; i < program->buffers.count; i++)
        if (program->buffers.items[i].node >= graph->nodes.count)
            return true;
    return false;
}

tw_status tw_launch_compile(tw_arena *arena, const tw_target *target, const tw_map_options *options,
                            tw_program *substitute, tw_launch *launch, tw_error *err) {
    /* A substitute's constants may be the mapper's: pieces for several chips, or derived ones. */
    bool maps =
        !substitute || options->chips > 1 || has_derived_constants(substitute, launch->graph);
    if (maps)
        TW_TRY(tw_map_for_objective(arena, target, options, launch, err));
    const tw_graph *graph = maps && launch->program ? launch->program->graph : launch->graph;
    launch->program = substitute ? substitute : launch->program;
    if (substitute && bind(arena, substitute, graph, err) != TW_OK)
        return tw_context(err, "%s", substitute->path ? substitute->path : substitute->name);
    return target->verify(arena, launch, err);
}

tw_status tw_tape_move_to(tw_arena *arena, const tw_tape *tape, const tw_chip *chip,
                          const tw_tape **moved, tw_error *err) {
    const tw_chip *own = tape->summary.chip;
    if (chip->family != own->family)
        return tw_fail(err, TW_UNSUPPORTED,
                       "it was compiled for %s, of the %s family, and %s is of the %s family",
                       own->name, tw_chip_family_name(own), chip->name, tw_chip_family_name(chip));
    tw_tape *copy = TW_NEW(arena, tw_tape, 1);
    *copy = (tw_tape){arena, tape->target, tape->summary, .block = tape->block};
    tw_tape_summary *summary = &copy->summary;
    summary->chip = chip;
    summary->launches.items = TW_CLONE(arena, summary->launches.items, summary->launches.count);
    for (int i = 0; i < summary->launches.count; i++) {
        tw_launch *launch = &summary->launches.items[i];
        launch->chip = chip;
        launch->trials = NULL;
        if (tape->target.verify(arena, launch, err) == TW_OK)
            continue;
        if (err->status != TW_SYSTEM) /* it passed on its own chip, so this one is the cause */
            err->status = TW_DOES_NOT_FIT;
        return tw_context(err, "its program does not suit the changed chip");
    }
    *moved = copy;
    return TW_OK;
}
