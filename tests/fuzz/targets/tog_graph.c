/* A Tile Operation Graph: printed, written back, and simulated with and without folded loops. */
#include "compat/tog/expand.h"
#include "fuzz/tog_bench.h"

enum { MOST_STEPS = 4000, MOST_PIECES = 256, MOST_CACHED_BYTES = 1 << 18 };

static bool is_slow_transfer(const tw_tog_access *tile) {
    int64_t pieces = 1, bytes = tw_mul_sat(tw_tog_elements(tile), tile->element_size);
    for (int axis = 0; axis < TW_TOG_RANK; axis++)
        if (tw_mul_sat(llabs(tile->strides[axis]), tile->element_size) > 32)
            pieces = tw_mul_sat(pieces, tile->sizes[axis]);
    return pieces > MOST_PIECES || (bytes > MOST_CACHED_BYTES && bytes < INT64_C(1) << 40);
}

static bool names_a_folder(const tw_onnx_attributes *fields) {
    for (int i = 0; i < fields->count; i++)
        if (strchr(fields->items[i].text, '/'))
            return true;
    return false;
}

static bool is_worth_running(tw_arena *arena, const tw_tog_graph *graph) {
    for (int i = 0; i < graph->nodes.count; i++) {
        const tw_tog_node *node = &graph->nodes.items[i];
        if ((tw_tog_is_transfer(node) && is_slow_transfer(&node->access)) ||
            (node->kind == TW_TOG_STONNE && names_a_folder(node->stonne)))
            return false;
    }
    tw_tog_kernel unfolded = {.graph = *graph,
                              .sites = TW_NEW(arena, tw_tog_site, graph->nodes.count)};
    return !graph->outer_loops || tw_tog_expansion_size(&unfolded) <= MOST_STEPS;
}

/* Leaves `total` alone if the run would be long. */
static tw_status run(tw_tog_kernel kernel, const tw_tog_config *config, bool exact, tw_tally *total,
                     tw_error *err) {
    TW_TRY(tw_tog_prepare(&kernel, config, &(tw_tog_options){.exact = exact}, err));
    tw_tog_step step = {.launch.kernel = &kernel};
    return kernel.steps > MOST_STEPS
               ? TW_OK
               : bench_simulate(kernel.arena, &(tw_tog_steps){&step, 1, 1}, config, total, err);
}

static tw_status read_graph(tw_arena *arena, const tw_fuzz_input *input, tw_error *err) {
    tw_strings warnings = {0};
    tw_tog_kernel kernel = {arena, &warnings, .kind = "TOG"};
    (void)tw_tog_is_graph(arena, input->path);
    TW_TRY(tw_tog_read(arena, input->path, (tw_tog_size_unit)(input->bytes.size % 3), &kernel.graph,
                       &warnings, err));
    tw_tog_print(&(tw_text){.arena = arena}, &kernel.graph);
    tw_tog_encode(&(tw_text){.arena = arena}, &kernel.graph);
    TW_TRY(tw_tog_read_attributes(arena, bench_text(arena, input, "attributes", BENCH_ATTRIBUTES),
                                  &kernel.graph, &kernel.attributes, err));
    if (!is_worth_running(arena, &kernel.graph))
        return TW_OK;
    tw_tog_config config = bench_config(arena, input);
    tw_tally folded = {0}, exact = {0};
    TW_TRY(run(kernel, &config, false, &folded, err));
    TW_TRY(run(kernel, &config, true, &exact, err));
    if (folded.cycles && exact.cycles &&
        (folded.cycles != exact.cycles || folded.dram_read_bytes != exact.dram_read_bytes))
        return tw_fail(err, TW_INTERNAL, "folding changes the result");
    return TW_OK;
}

const tw_fuzz_target tw_fuzz_tog_graph = {"kernel.onnx", read_graph};
