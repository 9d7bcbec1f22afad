#include "host/system.h"

/* A split by tensor costs collectives, so one with more of them must gain this much. */
static const double WORTH_SPLITTING = 0.98;

static void add_macs(tw_arena *arena, const tw_graph *graph, tw_table *by_name) {
    for (tw_id id = 0; id < graph->nodes.count; id++) {
        const tw_node *node = tw_node_at(graph, id);
        const char *name = graph->layers.items[node->layer].name;
        int64_t macs = node->is_constant ? 0 : tw_node_macs(graph, id);
        if (macs)
            tw_table_put_name(arena, by_name, name,
                              tw_add_sat(tw_max(tw_table_get_name(by_name, name), 0), macs));
    }
}

static int64_t of_all_chips(const tw_table macs[2], const char *name, int64_t own) {
    int64_t piece = tw_table_get_name(&macs[1], name), whole = tw_table_get_name(&macs[0], name);
    if (piece <= 0 || whole % piece == 0)
        return piece <= 0 ? own : tw_mul_sat(own, whole / piece);
    return (int64_t)((double)own * (double)whole / (double)piece);
}

/* A layer's are the model's own: what several chips repeat counts once. */
static void count_macs(tw_program *program, const tw_graph *whole) {
    tw_arena *scratch = tw_arena_create(program->arena);
    tw_table macs[2] = {0};
    add_macs(scratch, whole, &macs[0]);
    add_macs(scratch, program->graph, &macs[1]);
    for (int i = 0; i < program->layers.count; i++) {
        tw_program_layer *layer = &program->layers.items[i];
        int64_t others = 0;
        for (int j = 0; j < layer->joined.count; j++) {
            tw_joined_layer *joined = &layer->joined.items[j];
            layer->macs -= joined->macs;
            joined->macs = of_all_chips(macs, joined->name, joined->macs);
            others = tw_add_sat(others, joined->macs);
        }
        layer->macs = tw_add_sat(of_all_chips(macs, layer->name, layer->macs), others);
    }
    tw_arena_destroy(scratch);
}

static void restore_ports(const tw_graph *whole, const tw_ports *ports, const tw_cuts *cuts,
                          tw_program_port *restored) {
    for (int i = 0; i < ports->count; i++) {
        restored[i].type = tw_node_at(whole, ports->items[i].node)->type;
        restored[i].cuts = cuts[i];
    }
}

static tw_status map_split(tw_arena *arena, const tw_target *target, const tw_map_options *options,
                           int64_t tensor_parts, tw_launch *launch, tw_error *err) {
    const tw_graph *whole = launch->graph;
    tw_sharded sharded;
    tw_chip_split split = {options->chips / tensor_parts, tensor_parts, options->keeps_state};
    TW_TRY(tw_shard(arena, whole, launch->chip, split, &sharded, err));
    launch->graph = sharded.graph;
    launch->pieces = sharded.pieces;
    TW_TRY(target->map(arena, launch, options, err));
    launch->graph = whole;
    tw_program *program = launch->program;
    tw_declare_chips(program, options->chips);
    restore_ports(whole, &whole->inputs, sharded.inputs, program->inputs.items);
    restore_ports(whole, &whole->outputs, sharded.outputs, program->outputs.items);
    count_macs(program, whole);
    TW_PUSH(arena, program->notes,
            tw_format(arena,
                      "The %" PRId64 " chips split the rows by %" PRId64
                      " and the weights by %" PRId64
                      ". Counts, energy and area are over all chips.",
                      options->chips, split.batch_parts, tensor_parts));
    return TW_OK;
}

static bool has_products(const tw_graph *graph) {
    for (tw_id id = 0; id < graph->nodes.count; id++)
        if (tw_node_macs(graph, id))
            return true;
    return false;
}

static int64_t batch_of(const tw_graph *graph) {
    const tw_type *type =
        graph->inputs.count ? &tw_node_at(graph, graph->inputs.items[0].node)->type : NULL;
    return type && type->rank ? type->dims[0] : 1;
}

tw_status tw_map_onto_chips(tw_arena *arena, const tw_target *target, const tw_map_options *options,
                            tw_launch *launch, tw_error *err) {
    if (options->tensor_parts || !has_products(launch->graph))
        return map_split(arena, target, options, tw_max(options->tensor_parts, 1), launch, err);
    const tw_launch whole = *launch;
    const char *mapping = NULL;
    tw_map_options own = *options;
    own.trials = options->trials ? options->trials : tw_trials_create(arena);
    own.chosen_mapping = options->chosen_mapping ? &mapping : NULL;
    int64_t least = INT64_MAX, batch_parts = 1;
    for (int64_t parts = 1; parts <= options->chips; parts++) {
        if (options->chips % parts)
            continue;
        tw_launch rival = whole;
        tw_result result;
        tw_status status = map_split(arena, target, &own, parts, &rival, err);
        if (status == TW_DOES_NOT_FIT && (least < INT64_MAX || parts < options->chips))
            continue;
        TW_TRY(status);
        TW_TRY(target->time(arena, &rival, &(tw_timing_options){0}, &result, err));
        if ((double)result.total.cycles < WORTH_SPLITTING * (double)least) {
            least = result.total.cycles;
            *launch = rival;
            batch_parts = options->chips / parts;
            if (options->chosen_mapping)
                *options->chosen_mapping = mapping;
        } else if (batch_of(whole.graph) % batch_parts == 0) {
            break; /* whole examples were enough, and further parts only add collectives */
        }
    }
    return TW_OK;
}
