#include "compat/tog/kernel.h"

#include "base/integer.h"
#include "base/order.h"
#include "compat/tog/expand.h"
#include "compat/tog/fold.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Some minutes of simulation. */
#define MOST_STEPS 4000000000
#define MOST_UNROLLED (1 << 24)

static tw_status check_loop(const tw_tog_kernel *kernel, const tw_tog_node *node, tw_error *err) {
    if (node->loop.end >= 0)
        return TW_OK;
    return tw_tog_fail(&kernel->graph, node, err,
                       "its end is the symbol %" PRId64 ", which symbol_info does not give a value",
                       node->loop.end);
}

static int64_t address_of(tw_tog_kernel *kernel, const tw_tog_node *node) {
    tw_tog_tensor *tensor = &kernel->attributes.tensors[node->access.tensor];
    if (tensor->address == TW_TOG_NO_ADDRESS) {
        TW_PUSH(
            kernel->arena, *kernel->warnings,
            tw_format(
                kernel->arena,
                "%s: node '%s': the tensor '%s' is not in the attributes' address_info, "
                "so it is placed at address 0, which can change its requests, channels and L2 hits",
                kernel->graph.path, node->name, kernel->graph.tensors.items[node->access.tensor]));
        tensor->address = 0;
    }
    return tensor->address;
}

/* Bounds on an address, and on every partial sum on the way to it. */
typedef struct {
    int64_t lowest, highest, magnitude;
} reach;

static void extend(reach *r, int64_t first, int64_t last, int64_t bytes) {
    int64_t a = tw_mul_sat(first, bytes), b = tw_mul_sat(last, bytes);
    r->lowest = tw_add_sat(r->lowest, tw_min(a, b));
    r->highest = tw_add_sat(r->highest, tw_max(a, b));
    r->magnitude = tw_add_sat(r->magnitude, tw_max(llabs(a), llabs(b)));
}

static int64_t last_value(const tw_tog_loop *loop) {
    return loop->start + tw_max(0, tw_tog_trips(loop) - 1) * loop->stride;
}

static tw_status place(tw_tog_kernel *kernel, const tw_tog_node *node, int64_t unit,
                       tw_tog_site *site, tw_error *err) {
    const tw_tog_access *access = &node->access;
    site->base = address_of(kernel, node);
    reach r = {site->base, site->base, site->base};
    for (int i = 0; i < access->offset.count; i++) {
        const tw_tog_term *term = &access->offset.items[i];
        int64_t bytes = tw_mul_sat(term->stride, unit);
        if (term->loop == TW_TOG_NO_LOOP) {
            extend(&r, term->constant, term->constant, bytes);
            site->base = tw_add_sat(site->base, tw_mul_sat(term->constant, bytes));
            continue;
        }
        const tw_tog_loop *loop = &kernel->graph.nodes.items[term->loop].loop;
        extend(&r, loop->start, last_value(loop), bytes);
        TW_PUSH(kernel->arena, site->motions, (tw_tog_motion){term->loop, bytes, 0});
        if (kernel->sites[term->loop].folds)
            site->fold_bytes = tw_add_sat(site->fold_bytes, tw_mul_sat(bytes, loop->stride));
    }
    for (int axis = 0; axis < TW_TOG_RANK; axis++)
        extend(&r, 0, access->sizes[axis] - 1,
               tw_mul_sat(access->strides[axis], access->element_size));
    if (r.magnitude > TW_TOG_LARGEST)
        return tw_tog_fail(&kernel->graph, node, err, "its address overflows: it passes 2^61");
    if (r.lowest < 0)
        return tw_tog_fail(&kernel->graph, node, err, "it reaches the negative address %" PRId64,
                           r.lowest);
    site->span = (tw_tog_range){r.lowest, r.highest + access->element_size - 1};
    return TW_OK;
}

/* A store measures its outer loops in steps and a load in values, as TOGSim does. */
static tw_status add_numa_weights(tw_tog_kernel *kernel, const tw_tog_node *node, tw_tog_site *site,
                                  tw_error *err) {
    const tw_tog_graph *graph = &kernel->graph;
    const tw_int64s *strides = &kernel->attributes.tensors[node->access.tensor].numa_strides;
    if (!strides->count)
        return TW_OK;
    int outer = 0;
    for (int i = 0; i < site->motions.count; i++)
        outer += graph->nodes.items[site->motions.items[i].loop].loop.type == TW_TOG_OUTER;
    if (strides->count < outer)
        return tw_tog_fail(graph, node, err,
                           "it moves with %d outer loops, but address_numa_stride has %d strides",
                           outer, strides->count);
    reach r = {0};
    int64_t weight = 1;
    for (int i = site->motions.count - 1; i >= 0; i--) {
        const tw_tog_loop *loop = &graph->nodes.items[site->motions.items[i].loop].loop;
        if (loop->type != TW_TOG_OUTER)
            continue;
        site->motions.items[i].numa = weight;
        extend(&r, loop->start / loop->stride, last_value(loop) / loop->stride, weight);
        site->numa_divisor =
            tw_add_sat(site->numa_divisor, tw_mul_sat(strides->items[--outer], weight));
        int64_t span = tw_max(0, loop->end - loop->start);
        weight = tw_mul_sat(weight, node->kind == TW_TOG_STORE ? span / loop->stride : span);
    }
    if (r.magnitude > TW_TOG_LARGEST)
        return tw_tog_fail(graph, node, err, "its NUMA position overflows");
    if (site->numa_divisor == 0)
        return tw_tog_fail(graph, node, err,
                           "address_numa_stride has no stride above 0 for its outer loops");
    return TW_OK;
}

static int by_loop(const void *left, const void *right) {
    return ((const tw_tog_motion *)left)->loop - ((const tw_tog_motion *)right)->loop;
}

static tw_status prepare_transfer(tw_tog_kernel *kernel, const tw_tog_node *node, bool byte_offsets,
                                  tw_tog_site *site, tw_error *err) {
    TW_TRY(place(kernel, node, byte_offsets ? 1 : node->access.element_size, site, err));
    TW_TRY(add_numa_weights(kernel, node, site, err));
    if (site->motions.count)
        qsort(site->motions.items, (size_t)site->motions.count, sizeof(tw_tog_motion), by_loop);
    for (int i = 0; i < site->motions.count; i++)
        site->subgraph_motions += site->motions.items[i].loop < kernel->graph.outer_loops;
    if (node->access.is_indirect && !kernel->side_folder)
        return tw_tog_fail(&kernel->graph, node, err,
                           "it is indirect, so it needs --attributes, beside whose folder lies "
                           "indirect_access/");
    return TW_OK;
}

static tw_status prepare_nodes(tw_tog_kernel *kernel, const tw_tog_config *config,
                               const tw_tog_options *options, tw_error *err) {
    const tw_tog_graph *graph = &kernel->graph;
    for (int i = 0; i < graph->nodes.count; i++) {
        const tw_tog_node *node = &graph->nodes.items[i];
        tw_tog_site *site = &kernel->sites[i];
        if (node->kind == TW_TOG_LOOP)
            TW_TRY(check_loop(kernel, node, err));
        if (tw_tog_is_transfer(node))
            TW_TRY(prepare_transfer(kernel, node, options->byte_offsets, site, err));
        if (node->kind == TW_TOG_STONNE &&
            tw_estimate_sparse(kernel->arena, graph->path, node->stonne, config, options->dataflow,
                               &site->estimate, err) != TW_OK)
            return tw_tog_context(graph, node, err);
    }
    return TW_OK;
}

static tw_status read_zero_tiles(tw_tog_kernel *kernel, tw_error *err) {
    const char *path =
        tw_format(kernel->arena, "%s/dma_access/sparse_tile.raw", kernel->side_folder);
    if (access(path, F_OK) != 0)
        return TW_OK;
    tw_bytes bytes;
    TW_TRY(tw_map_file(kernel->arena, path, &bytes, err));
    if (bytes.size % sizeof(int64_t) || bytes.size > INT32_MAX)
        return tw_fail(err, TW_BAD_INPUT,
                       "%s: it must hold 8-byte ordinals, up to 2 GiB of them, but has %zu bytes",
                       path, bytes.size);
    int count = (int)(bytes.size / sizeof(int64_t));
    kernel->zero_tiles =
        (tw_int64s){tw_clone(kernel->arena, bytes.data, count, sizeof(int64_t)), count, count};
    qsort(kernel->zero_tiles.items, (size_t)count, sizeof(int64_t), tw_compare_int64s);
    return TW_OK;
}

bool tw_tog_is_zero_tile(const tw_tog_kernel *kernel, int64_t ordinal) {
    const tw_int64s *tiles = &kernel->zero_tiles;
    return tiles->count &&
           bsearch(&ordinal, tiles->items, (size_t)tiles->count, sizeof ordinal, tw_compare_int64s);
}

static bool keys_follow_subgraph(const tw_tog_graph *graph) {
    for (const tw_tog_node *node = graph->nodes.items;
         node < graph->nodes.items + graph->nodes.count; node++) {
        for (int i = 0; tw_tog_has_key(node) && i < node->access.tag.count; i++) {
            const tw_tog_term *term = &node->access.tag.items[i];
            if (term->loop < graph->outer_loops && term->stride &&
                tw_tog_trips(&graph->nodes.items[term->loop].loop) > 1)
                return true;
        }
    }
    return false;
}

static tw_status refuse_size(const tw_tog_kernel *kernel, const char *cause, int64_t limit,
                             const char *things, tw_error *err) {
    tw_fail(err, TW_UNSUPPORTED, "%s more than the limit of %" PRId64 " %s", cause, limit, things);
    return tw_tog_context(&kernel->graph, kernel->graph.nodes.items, err);
}

static tw_status expand_first(tw_tog_kernel *kernel, tw_error *err) {
    int64_t size = tw_tog_expansion_size(kernel);
    if (size > MOST_UNROLLED && !kernel->is_lowered) /* which has no loop to unroll */
        return refuse_size(kernel, "one subgraph unrolls to", MOST_UNROLLED, "nodes and edges",
                           err);
    const tw_tog_expansion *first;
    TW_TRY(tw_tog_expand(kernel->arena, kernel, 0, &first, err));
    bool is_shared = !keys_follow_subgraph(&kernel->graph);
    kernel->shared = is_shared ? first : NULL;
    kernel->steps = tw_mul_sat(kernel->subgraphs, tw_add_sat(first->steps, is_shared ? 0 : size));
    if (kernel->steps > MOST_STEPS)
        return refuse_size(kernel, "its loops make", MOST_STEPS, "instructions and tiles", err);
    return TW_OK;
}

/* A file that pins past the last subgraph numbers them as TOGSim does, across launches. */
static void keep_own_pins(tw_tog_kernel *kernel, int64_t earlier) {
    tw_tog_attributes *attributes = &kernel->attributes;
    if (!attributes->pins.count || TW_LAST(attributes->pins).subgraph < kernel->subgraphs)
        return;
    kernel->pins_follow_launch = !attributes->first_subgraph;
    int64_t first = kernel->pins_follow_launch ? earlier : 0;
    int kept = 0;
    for (int i = 0; i < attributes->pins.count; i++) {
        tw_tog_pin pin = attributes->pins.items[i];
        pin.subgraph -= first;
        if (pin.subgraph >= 0 && pin.subgraph < kernel->subgraphs)
            attributes->pins.items[kept++] = pin;
    }
    attributes->pins.count = kept;
    if (!kept)
        TW_PUSH(kernel->arena, *kernel->warnings,
                tw_format(kernel->arena,
                          "%s: subgraph_map has no effect: %s has %" PRId64
                          " subgraphs, numbered from %" PRId64,
                          attributes->path, kernel->graph.path, kernel->subgraphs,
                          attributes->first_subgraph + first));
}

tw_status tw_tog_prepare(tw_tog_kernel *kernel, const tw_tog_config *config,
                         const tw_tog_options *options, tw_error *err) {
    const tw_tog_graph *graph = &kernel->graph;
    kernel->sites = TW_NEW(kernel->arena, tw_tog_site, graph->nodes.count);
    kernel->uses_ordinals = kernel->zero_tiles.count > 0;
    for (int i = 0; i < graph->nodes.count; i++)
        kernel->uses_ordinals |=
            tw_tog_is_transfer(&graph->nodes.items[i]) && graph->nodes.items[i].access.is_indirect;
    if (!options->exact && !kernel->uses_ordinals)
        tw_tog_choose_folds(kernel);
    TW_TRY(prepare_nodes(kernel, config, options, err));
    kernel->subgraphs = graph->outer_loops > 0;
    for (int i = 0; i < graph->outer_loops; i++)
        kernel->subgraphs =
            tw_mul_sat(kernel->subgraphs, tw_tog_trips(&graph->nodes.items[i].loop));
    if (!graph->outer_loops && graph->nodes.count)
        TW_PUSH(kernel->arena, *kernel->warnings,
                tw_format(kernel->arena, "%s has no loop, so it is an empty kernel", graph->path));
    keep_own_pins(kernel, options->earlier_subgraphs);
    return kernel->subgraphs ? expand_first(kernel, err) : TW_OK;
}

tw_status tw_tog_load_kernel(tw_arena *arena, const char *path, const char *attributes,
                             const tw_tog_config *config, const tw_tog_options *options,
                             tw_tog_kernel **kernel, tw_strings *warnings, tw_error *err) {
    tw_tog_kernel *k = *kernel = TW_NEW(arena, tw_tog_kernel, 1);
    *k = (tw_tog_kernel){.arena = arena, .warnings = warnings, .kind = "TOG"};
    TW_TRY(tw_tog_read(arena, path, tw_tog_given_unit(options), &k->graph, warnings, err));
    TW_TRY(tw_tog_read_attributes(arena, attributes, &k->graph, &k->attributes, err));
    if (attributes) {
        k->side_folder = tw_path_beside(arena, attributes, "..");
        TW_TRY(read_zero_tiles(k, err));
    }
    return tw_tog_prepare(k, config, options, err);
}

void tw_tog_subgraph_point(const tw_tog_graph *graph, int64_t subgraph, int64_t *values) {
    for (int depth = graph->outer_loops - 1; depth >= 0; depth--) {
        const tw_tog_loop *loop = &graph->nodes.items[depth].loop;
        int64_t trips = tw_tog_trips(loop);
        values[depth] = loop->start + subgraph % trips * loop->stride;
        subgraph /= trips;
    }
}
