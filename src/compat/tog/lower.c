#include "compat/tog/lower.h"

#include "compat/tog/trace.h"
#include "tile/size.h"

#include <string.h>

/* A TOG's own rules take this long to start a kernel and to end it. */
enum { DISPATCH_CYCLES = 4 };

typedef struct {
    tw_arena *arena;
    const tw_program *program;
    const tw_tog_lowering *how;
    tw_tog_steps *steps;
    bool *has_macs; /* by layer: a kernel carries them already */
} lowerer;

static tw_tog_graph empty_graph(tw_arena *arena, const tw_chip *chip) {
    tw_tog_graph graph = {.systolic_size = chip->matrix.cols, .outer_loops = TW_TOG_TRACE_LOOPS};
    tw_tog_node cores = {TW_TOG_LOOP, .loop = {"loop_arg000", 0, 1, 1, TW_TOG_OUTER, 0}};
    tw_tog_node unit = {TW_TOG_LOOP, .depth = 1, .loop = {"loop_arg001", 1, 2, 1, TW_TOG_OUTER, 0}};
    TW_PUSH(arena, unit.inputs, TW_TOG_CORE_LOOP);
    TW_PUSH(arena, graph.nodes, cores);
    TW_PUSH(arena, graph.nodes, unit);
    return graph;
}

static int64_t *stride_of(const tw_tog_node *transfer, int loop) {
    return &transfer->access.offset.items[loop].stride;
}

static bool is_alike(const tw_tog_node *a, const tw_tog_node *b, int64_t cores_between) {
    if (a->kind != b->kind || a->inputs.count != b->inputs.count ||
        memcmp(a->inputs.items, b->inputs.items, (size_t)a->inputs.count * sizeof(int)) != 0)
        return false;
    if (a->kind == TW_TOG_COMPUTE)
        return a->compute.cycles == b->compute.cycles && a->compute.type == b->compute.type &&
               a->compute.overlap == b->compute.overlap;
    if (a->access.tensor != b->access.tensor ||
        memcmp(a->access.sizes, b->access.sizes, sizeof a->access.sizes) != 0 ||
        memcmp(a->access.strides, b->access.strides, sizeof a->access.strides) != 0)
        return false;
    return a->kind == TW_TOG_WAIT || cores_between == 1 ||
           *stride_of(b, TW_TOG_UNIT_LOOP) - *stride_of(a, TW_TOG_UNIT_LOOP) ==
               cores_between * *stride_of(a, TW_TOG_CORE_LOOP);
}

/* Makes the next core one more trip of the group's loop, if its nodes differ only by even steps of
 * their addresses. */
static bool try_to_join(tw_tog_graph *group, const tw_tog_graph *next) {
    tw_tog_node *nodes = group->nodes.items;
    int64_t *cores = &nodes[TW_TOG_CORE_LOOP].loop.end;
    if (group->nodes.count != next->nodes.count)
        return false;
    for (int i = TW_TOG_TRACE_LOOPS; i < group->nodes.count; i++)
        if (!is_alike(&nodes[i], &next->nodes.items[i], *cores))
            return false;
    for (int i = TW_TOG_TRACE_LOOPS; i < group->nodes.count && *cores == 1; i++)
        if (tw_tog_is_transfer(&nodes[i]))
            *stride_of(&nodes[i], TW_TOG_CORE_LOOP) =
                *stride_of(&next->nodes.items[i], TW_TOG_UNIT_LOOP) -
                *stride_of(&nodes[i], TW_TOG_UNIT_LOOP);
    ++*cores;
    return true;
}

/* The shared memory lies past the end of the DRAM, and the cache plan keeps it in the L2. */
static void add_tensor(const lowerer *l, tw_tog_kernel *kernel, const tw_buffer *buffer) {
    int64_t address = buffer->address;
    if (buffer->memory == TW_SHARED) {
        address += l->how->chip->dram.size + l->how->shared_offset;
        TW_PUSH(l->arena, kernel->attributes.cache_plan,
                (tw_tog_range){address, address + tw_buffer_bytes(buffer) - 1});
    }
    kernel->attributes.tensors[kernel->graph.tensors.count].address = address;
    TW_PUSH(l->arena, kernel->graph.tensors, buffer->name);
}

static void close_loops(tw_arena *arena, tw_tog_graph *graph) {
    for (int loop = TW_TOG_TRACE_LOOPS - 1; loop >= 0; loop--) {
        tw_tog_node end = {TW_TOG_LOOP_END, .depth = loop};
        TW_PUSH(arena, end.inputs, graph->nodes.count - 1);
        graph->nodes.items[loop].loop.closed_by = graph->nodes.count;
        TW_PUSH(arena, graph->nodes, end);
    }
}

/* Traced nodes hold the numbers of buffers, which become the kernel's own tensors. */
static void name_tensors(const lowerer *l, tw_tog_kernel *kernel) {
    tw_table tensor_of = {0};
    tw_ints buffers = {0};
    for (int i = 0; i < kernel->graph.nodes.count; i++) {
        tw_tog_node *node = &kernel->graph.nodes.items[i];
        if (!tw_tog_is_transfer(node) && node->kind != TW_TOG_WAIT)
            continue;
        int buffer = node->access.tensor;
        if (tw_table_get(&tensor_of, &buffer, sizeof buffer) < 0) {
            tw_table_put(l->arena, &tensor_of, &buffer, sizeof buffer, buffers.count);
            TW_PUSH(l->arena, buffers, buffer);
        }
        node->access.tensor = (int)tw_table_get(&tensor_of, &buffer, sizeof buffer);
    }
    kernel->attributes.tensors = TW_NEW(l->arena, tw_tog_tensor, buffers.count);
    for (int i = 0; i < buffers.count; i++)
        add_tensor(l, kernel, &l->program->buffers.items[buffers.items[i]]);
}

static void complete_graph(const lowerer *l, tw_tog_kernel *kernel) {
    close_loops(l->arena, &kernel->graph);
    for (int i = 0; i < kernel->graph.nodes.count; i++) {
        tw_tog_node *node = &kernel->graph.nodes.items[i];
        node->name = tw_format(l->arena, "%s%d", tw_tog_op_names[node->kind], i + 1);
    }
    name_tensors(l, kernel);
}

static tw_status add_kernel(lowerer *l, const tw_stage *stage, const tw_tog_graph *group,
                            int first_core, tw_error *err) {
    const tw_program_layer *layer = &l->program->layers.items[stage->layer];
    tw_tog_kernel *kernel = TW_NEW(l->arena, tw_tog_kernel, 1);
    *kernel = (tw_tog_kernel){l->arena,
                              l->how->warnings,
                              *group,
                              .kind = layer->kind,
                              .is_lowered = true,
                              .macs = l->has_macs[stage->layer] ? 0 : layer->macs};
    l->has_macs[stage->layer] = true;
    kernel->graph.name = tw_format(l->arena, "%s%s", l->how->prefix, layer->name);
    kernel->graph.path = kernel->attributes.path = kernel->graph.name;
    complete_graph(l, kernel);
    if (l->steps->count) {
        const tw_tog_kernel *earlier = TW_LAST(*l->steps).launch.kernel;
        kernel->attributes.first_subgraph = earlier->attributes.first_subgraph + earlier->subgraphs;
    }
    for (int i = 0; i < kernel->graph.nodes.items[TW_TOG_CORE_LOOP].loop.end; i++)
        TW_PUSH(l->arena, kernel->attributes.pins,
                (tw_tog_pin){i, l->how->cores ? l->how->cores[first_core + i] : first_core + i});
    TW_PUSH(l->arena, *l->steps, (tw_tog_step){{.kernel = kernel}, .after_sync = first_core == 0});
    return tw_tog_prepare(kernel, l->how->config, &(tw_tog_options){0}, err);
}

static tw_status lower_stage(lowerer *l, tw_decoded_stage *decoded, int64_t delay, tw_error *err) {
    if (tw_size_of_stage(l->program, decoded->stage).steps > TW_MAX_STAGE_STEPS)
        return tw_fail(err, TW_UNSUPPORTED,
                       "a TOG unrolls its loops, which make more than the limit of %" PRId64
                       " steps",
                       TW_MAX_STAGE_STEPS);
    tw_tog_graph group = {0};
    int first_core = 0;
    for (int core = 0; core < decoded->cores; core++) {
        tw_arena *arena = tw_arena_create(l->arena);
        tw_tog_graph graph = empty_graph(arena, decoded->chip);
        TW_TRY(tw_tog_trace(arena, decoded, core, delay, &graph, err));
        if (core && try_to_join(&group, &graph)) {
            tw_arena_destroy(arena);
            continue;
        }
        if (core)
            TW_TRY(add_kernel(l, decoded->stage, &group, first_core, err));
        group = graph;
        first_core = core;
    }
    return add_kernel(l, decoded->stage, &group, first_core, err);
}

tw_status tw_tog_lower(tw_arena *arena, const tw_program *program, const tw_tog_lowering *how,
                       tw_tog_steps *steps, tw_error *err) {
    lowerer l = {arena, program, how, steps, TW_NEW(arena, bool, program->layers.count)};
    bool couples_cores = false;
    for (int i = 0; i < program->stages.count; i++) {
        const tw_stage *stage = &program->stages.items[i];
        tw_arena *scratch = tw_arena_create(arena);
        tw_decoded_stage decoded = tw_decode_stage(scratch, program, stage, how->chip, NULL);
        int64_t delay = how->chip->stage_cycles + (i ? 0 : how->chip->launch_cycles);
        if (lower_stage(&l, &decoded, delay - DISPATCH_CYCLES, err) != TW_OK)
            return tw_context(err, "layer '%s'", program->layers.items[stage->layer].name);
        couples_cores |= decoded.couples_cores;
        tw_arena_destroy(scratch);
    }
    if (couples_cores)
        TW_PUSH(arena, *how->warnings,
                "a TOG's cores cannot wait for each other, so the program's signals are left out, "
                "and its TOGs may be faster than it is");
    return TW_OK;
}
