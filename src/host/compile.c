/* From a graph to blocks of instructions. */
#include "host/block.h"

#include "base/integer.h"

typedef struct {
    tw_tape *tape;
    const tw_tape_options *options;
    tw_block *block;
    const tw_part *part; /* the one being compiled */
    tw_id *next_result;  /* in the part: links an IF or a LOOP to each of its RESULTs, then to 0 */
    /* By node. */
    bool *on_chip;   /* sent or computed there, or queued to be */
    int *transfers;  /* 1 + the position of its RECEIVE, or 0 */
    int *host_users; /* 1 + the layer of the first node on the host that reads it, or 0 */
    int flushed;     /* instructions before this position are complete */
} compiler;

static tw_status compile_block(tw_tape *tape, const tw_graph *graph, const tw_tape_options *options,
                               int64_t runs, tw_block **block, tw_error *err);

static void add_slot(const compiler *c, tw_slots *slots, tw_id in_part) {
    TW_PUSH(c->tape->arena, *slots, (tw_slot){tw_origin(c->part, in_part), in_part});
}

static void append(compiler *c, tw_instruction instruction) {
    instruction.part = c->part;
    instruction.done = c->block->instructions.count;
    TW_PUSH(c->tape->arena, c->block->instructions, instruction);
}

static void flush(compiler *c) {
    int now = c->block->instructions.count;
    bool is_needed = false;
    for (int i = c->flushed; i < now; i++) {
        tw_instruction *instruction = &c->block->instructions.items[i];
        if (instruction->opcode >= TW_TAPE_SEND) {
            instruction->done = now;
            is_needed = true;
        }
    }
    if (is_needed)
        append(c, (tw_instruction){.opcode = TW_TAPE_FLUSH, .layer = -1});
    c->flushed = c->block->instructions.count;
}

static void append_host_work(compiler *c, tw_instruction instruction) {
    for (int i = 0; i < instruction.reads.count; i++)
        if (c->transfers[instruction.reads.items[i].node] > c->flushed)
            flush(c);
    instruction.layer = tw_node_at(c->part->graph, instruction.anchor)->layer;
    append(c, instruction);
}

static bool is_written_by(const tw_nest *nests, int count, tw_id node) {
    for (const tw_nest *nest = nests; nest < nests + count; nest++)
        for (int i = 0; i < nest->output_count; i++)
            if (nest->outputs[i].node == node)
                return true;
    return false;
}

/* Each value once, and not those that a chain of nests keeps to itself. */
static void add_read(const compiler *c, tw_instruction *instruction, const tw_access *access) {
    tw_id node = access->node;
    if (node == TW_NONE || tw_node_at(c->part->graph, node)->is_constant ||
        is_written_by(instruction->nests, instruction->nest_count - 1, node))
        return;
    for (int i = 0; i < instruction->reads.count; i++)
        if (instruction->reads.items[i].in_part == node)
            return;
    add_slot(c, &instruction->reads, node);
}

static void compile_nests(compiler *c, const tw_nest *nests, int count) {
    tw_instruction instruction = {
        .opcode = TW_TAPE_NEST, .anchor = nests->anchor, .nests = nests, .nest_count = count};
    for (const tw_nest *nest = nests; nest < nests + count; nest++) {
        if (nest->kind == TW_NEST_CONTRACTION) {
            add_read(c, &instruction, &nest->a);
            add_read(c, &instruction, &nest->b);
        }
        if (nest->kind == TW_NEST_INDEXED)
            add_read(c, &instruction, &nest->indices);
        for (int i = 0; i < nest->input_count; i++)
            add_read(c, &instruction, &nest->inputs[i]);
    }
    const tw_nest *last = &nests[count - 1];
    for (int i = 0; i < last->output_count; i++)
        add_slot(c, &instruction.writes, last->outputs[i].node);
    append_host_work(c, instruction);
}

static tw_status compile_bodies(compiler *c, const tw_node *node, tw_instruction *instruction,
                                tw_error *err) {
    tw_tape_options options = *c->options;
    options.watched_count = 0;
    options.map.is_part = true;
    options.chip = c->part->venue == TW_IN_CHIP_LOOPS ? options.chip : NULL;
    int64_t runs =
        tw_mul_sat(c->block->runs, options.chip ? tw_known_trips(c->part->graph, node) : 1);
    for (int i = 0; i < tw_body_count(node); i++) {
        TW_TRY(compile_block(c->tape, node->control.bodies[i], &options, runs,
                             &instruction->bodies[i], err));
        if (node->op == TW_OP_LOOP && !options.no_reuse && !options.chip)
            tw_block_persist(c->tape->arena, instruction->bodies[i]);
        tw_block_place(c->tape->arena, instruction->bodies[i], !options.no_reuse);
        instruction->scratch_bytes =
            tw_max(instruction->scratch_bytes, instruction->bodies[i]->arena_bytes);
    }
    for (int i = 0; node->op == TW_OP_LOOP && i < node->control.carried; i++) {
        int64_t bytes = tw_carried_bytes(instruction->bodies[0], i);
        instruction->scratch_bytes = tw_add_sat(instruction->scratch_bytes, tw_mul_sat(2, bytes));
    }
    return TW_OK;
}

/* An IF or a LOOP writes all of its RESULTs, which so need no instructions of their own. */
static tw_status compile_node(compiler *c, tw_id id, tw_error *err) {
    const tw_node *node = tw_node_at(c->part->graph, id);
    if (node->op == TW_OP_RESULT)
        return compile_node(c, node->args[0], err);
    bool is_control = tw_body_count(node) > 0;
    if (is_control && !c->next_result[id])
        return TW_OK;
    tw_instruction instruction = {.opcode = TW_TAPE_NODE, .anchor = id};
    for (int i = 0; i < node->arg_count; i++)
        add_slot(c, &instruction.reads, node->args[i]);
    if (is_control) {
        instruction.opcode = node->op == TW_OP_IF ? TW_TAPE_IF : TW_TAPE_LOOP;
        for (tw_id result = c->next_result[id]; result; result = c->next_result[result])
            add_slot(c, &instruction.writes, result);
        c->next_result[id] = 0;
        TW_TRY(compile_bodies(c, node, &instruction, err));
    } else {
        add_slot(c, &instruction.writes, id);
    }
    append_host_work(c, instruction);
    return TW_OK;
}

static tw_id *link_results(tw_arena *arena, const tw_graph *graph) {
    tw_id *next = TW_NEW(arena, tw_id, graph->nodes.count);
    for (tw_id id = graph->nodes.count - 1; id >= 0; id--) {
        const tw_node *node = tw_node_at(graph, id);
        if (node->op == TW_OP_RESULT) {
            next[id] = next[node->args[0]];
            next[node->args[0]] = id;
        }
    }
    return next;
}

static tw_status compile_host_part(compiler *c, tw_error *err) {
    const tw_graph *graph = c->part->graph;
    tw_fusion policy = c->options->map.fusion;
    tw_nests nests = {0};
    TW_TRY(tw_host_nests(c->tape->arena, graph, policy, &nests, err));
    c->next_result = link_results(c->tape->arena, graph);
    const int *lengths = tw_host_chain_lengths(c->tape->arena, graph, &nests);
    for (int i = 0, count; i < nests.count; i += count) {
        count = policy == TW_FUSION_MAX ? lengths[i] : 1;
        if (nests.items[i].kind == TW_NEST_OPAQUE)
            TW_TRY(compile_node(c, nests.items[i].anchor, err));
        else
            compile_nests(c, &nests.items[i], count);
    }
    return TW_OK;
}

static void queue_transfer(compiler *c, tw_opcode opcode, tw_id in_part, int layer) {
    tw_instruction transfer = {.opcode = opcode, .layer = layer};
    add_slot(c, &transfer.reads, in_part);
    append(c, transfer);
}

static tw_status queue_launch(compiler *c, tw_error *err) {
    const tw_tape_options *options = c->options;
    const tw_graph *graph = c->part->graph;
    tw_tape_summary *summary = &c->tape->summary;
    tw_instruction instruction = {
        .opcode = TW_TAPE_LAUNCH, .layer = -1, .launch = summary->launches.count};
    tw_launch launch = {.chip = options->chip, .graph = graph, .runs = c->block->runs};
    tw_map_options map = options->map;
    map.is_part |= c->part->origins != NULL;
    bool is_replaced = instruction.launch < options->substitute_count;
    TW_TRY(tw_launch_compile(c->tape->arena, &c->tape->target, &map,
                             is_replaced ? options->substitutes[instruction.launch] : NULL, &launch,
                             err));
    TW_PUSH(c->tape->arena, summary->launches, launch);
    for (int i = 0; i < graph->inputs.count; i++)
        add_slot(c, &instruction.reads, graph->inputs.items[i].node);
    for (int i = 0; i < graph->outputs.count; i++)
        add_slot(c, &instruction.writes, graph->outputs.items[i].node);
    append(c, instruction);
    return TW_OK;
}

/* A launch, or loops of launches, between the transfers that they need. */
static tw_status compile_chip_part(compiler *c, tw_error *err) {
    const tw_graph *graph = c->part->graph;
    for (int i = 0; i < graph->inputs.count; i++) {
        tw_id in_part = graph->inputs.items[i].node, id = tw_origin(c->part, in_part);
        const tw_node *node = tw_node_at(c->block->graph, id);
        if (!c->on_chip[id])
            queue_transfer(c, TW_TAPE_SEND, in_part, node->op == TW_OP_INPUT ? -1 : node->layer);
        c->on_chip[id] = true;
    }
    if (c->part->venue == TW_ON_CHIP) {
        TW_TRY(queue_launch(c, err));
    } else {
        flush(c);
        TW_TRY(compile_host_part(c, err));
    }
    for (int i = 0; i < graph->outputs.count; i++) {
        tw_id in_part = graph->outputs.items[i].node, id = tw_origin(c->part, in_part);
        c->on_chip[id] = true;
        if (!c->host_users[id] && !c->block->places[id].kept)
            continue;
        queue_transfer(c, TW_TAPE_RECEIVE, in_part, c->host_users[id] - 1);
        c->transfers[id] = c->block->instructions.count;
    }
    return TW_OK;
}

static int *find_host_users(tw_arena *arena, const tw_graph *whole, const tw_division *division) {
    int *users = TW_NEW(arena, int, whole->nodes.count);
    for (int p = division->parts.count - 1; p >= 0; p--) {
        const tw_part *part = &division->parts.items[p];
        for (tw_id id = part->graph->nodes.count - 1; part->venue == TW_ON_HOST && id >= 0; id--) {
            const tw_node *node = tw_node_at(part->graph, id);
            for (int i = 0; i < node->arg_count; i++)
                users[tw_origin(part, node->args[i])] = node->layer + 1;
        }
    }
    return users;
}

static tw_status list_kept(tw_arena *arena, tw_block *block, const tw_tape_options *options,
                           tw_ports *kept, tw_error *err) {
    const tw_graph *graph = block->graph;
    for (int i = 0; i < graph->outputs.count; i++)
        TW_PUSH(arena, *kept, graph->outputs.items[i]);
    for (int i = 0; i < graph->sizes.count; i++)
        TW_PUSH(arena, *kept,
                (tw_port){tw_format(arena, "size_%d", i), graph->sizes.items[i].node});
    for (int i = 0; i < options->watched_count; i++) {
        tw_id id = options->watched[i];
        if (id < 0 || id >= graph->nodes.count)
            return tw_fail(err, TW_BAD_INPUT, "cannot watch node %d: the graph has %d nodes", id,
                           graph->nodes.count);
        if (tw_body_count(tw_node_at(graph, id)))
            return tw_fail(err, TW_BAD_INPUT, "cannot watch node %d: only its results have values",
                           id);
        TW_PUSH(arena, *kept, (tw_port){tw_format(arena, "watched_%d", id), id});
    }
    for (int i = 0; i < kept->count; i++)
        block->places[kept->items[i].node].kept = true;
    return TW_OK;
}

static tw_status compile_block(tw_tape *tape, const tw_graph *graph, const tw_tape_options *options,
                               int64_t runs, tw_block **block, tw_error *err) {
    tw_arena *arena = tape->arena;
    int count = graph->nodes.count;
    *block = TW_NEW(arena, tw_block, 1);
    **block =
        (tw_block){.graph = graph, .runs = runs, .places = TW_NEW(arena, tw_value_place, count)};
    tw_ports kept = {0};
    TW_TRY(list_kept(arena, *block, options, &kept, err));
    tw_division division = tw_divide(arena, graph, &kept, options->chip, &tape->target);
    if (graph == tape->summary.graph)
        tape->summary.host_layers = division.host_layers;

    compiler c = {.tape = tape,
                  .options = options,
                  .block = *block,
                  .on_chip = TW_NEW(arena, bool, count),
                  .transfers = TW_NEW(arena, int, count),
                  .host_users = find_host_users(arena, graph, &division)};
    for (int i = 0; i < division.parts.count; i++) {
        c.part = &division.parts.items[i];
        TW_TRY(c.part->venue == TW_ON_HOST ? compile_host_part(&c, err)
                                           : compile_chip_part(&c, err));
    }
    flush(&c);
    return TW_OK;
}

tw_status tw_tape_compile(tw_arena *arena, const tw_graph *graph, const tw_tape_options *options,
                          tw_tape **tape, tw_error *err) {
    tw_tape *made = TW_NEW(arena, tw_tape, 1);
    *made = (tw_tape){.arena = arena,
                      .target = tw_target_complete(options->target),
                      .summary = {.graph = graph, .chip = options->chip}};
    TW_TRY(compile_block(made, graph, options, 1, &made->block, err));
    if (options->substitute_count && options->substitute_count != made->summary.launches.count)
        return tw_fail(err, TW_BAD_INPUT,
                       "the model launches %d tile programs, but %d were given in their place",
                       made->summary.launches.count, options->substitute_count);
    tw_block_place(arena, made->block, !options->no_reuse);
    made->summary.arena_bytes = made->block->arena_bytes;
    made->summary.peak_alive_bytes = made->block->peak_alive_bytes;
    *tape = made;
    return TW_OK;
}

const tw_tape_summary *tw_tape_summarise(const tw_tape *tape) {
    return &tape->summary;
}
