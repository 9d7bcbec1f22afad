#include "sim/mesh_transfer.h"

#include <math.h>
#include <stdlib.h>

/* The routes between one core and all banks, which each of its interleaved accesses takes. */
typedef struct {
    const tw_load *links; /* NULL until they are traced */
    int link_count;
    double round_trip; /* the longest */
} bank_routes;

struct tw_router {
    tw_arena *arena;
    const tw_chip *chip;
    const tw_mesh *mesh;
    double *bytes; /* by resource; zero between transfers */
    int *used, used_count;
    double adding; /* to each link of the route that is being visited */
    double least_cycles, latency, link_bytes;
    bank_routes *to_banks; /* by node, network and direction */
};

/* The links, then the banks, then each bank's writes on dynamic channels. */
static int resource_count(const tw_mesh *mesh) {
    return tw_link_count(mesh) + 2 * mesh->bank_count;
}

tw_router *tw_router_create(tw_arena *arena, const tw_chip *chip) {
    const tw_mesh *mesh = tw_mesh_of(chip);
    tw_router router = {arena,
                        chip,
                        mesh,
                        TW_NEW(arena, double, resource_count(mesh)),
                        .used = TW_NEW(arena, int, resource_count(mesh)),
                        .to_banks =
                            TW_NEW(arena, bank_routes, mesh->width * mesh->height * TW_NOCS * 2)};
    return TW_CLONE(arena, &router, 1);
}

void tw_add_mesh_resources(tw_flows *network, const tw_chip *chip) {
    const tw_mesh *mesh = tw_mesh_of(chip);
    double bank = tw_bytes_per_cycle(chip, TW_DRAM) / mesh->bank_count;
    int links = tw_link_count(mesh);
    tw_fairness *fairness = network->fairness =
        tw_fairness_create(network->arena, resource_count(mesh));
    for (int i = 0; i < links; i++)
        tw_set_capacity(fairness, i, chip->noc.bandwidth / chip->clock, 1);
    for (int i = 0; i < mesh->bank_count; i++) {
        tw_set_capacity(fairness, links + i, bank, 1);
        tw_set_capacity(fairness, links + mesh->bank_count + i, bank / chip->dram.efficiency,
                        mesh->dynamic_channels ? mesh->mixed_write_efficiency : 1);
    }
}

/* How many elements an access has, and how many of them lie next to each other. */
static void measure(const tw_mesh_access *access, double *elements, double *run) {
    *elements = *run = 1;
    for (int i = 0; i < access->rank; i++)
        if (access->axes[i].stride || access->axes[i].extent < 1)
            *elements *= (double)access->axes[i].extent;
    for (int i = 0; i < access->rank; i++)
        if ((double)llabs(access->axes[i].stride) == *run && access->axes[i].extent > 1) {
            *run *= (double)access->axes[i].extent;
            i = -1;
        }
}

/* A shard that is one tile wide holds its elements in order, so a run of them is one call. */
static bool is_tiled(const tw_buffer_layout *layout) {
    return layout->columns && !(layout->shard_rows && layout->columns == TW_TILE);
}

tw_pages tw_pages_of(const tw_mesh_access *access) {
    const tw_buffer *buffer = access->buffer;
    double elements, run, size = tw_dtypes[buffer->dtype].bytes_per_16 / 16.0, side = TW_TILE;
    measure(access, &elements, &run);
    if (!is_tiled(&buffer->layout) || elements == 0)
        return (tw_pages){elements / run, elements * size};
    double tiles = ceil(run / side) * ceil(elements / run / side);
    if (run > (double)buffer->layout.columns || run == elements) {
        /* A stretch of the elements in order stands for as much of the pages in order. */
        double rows = ceil((double)buffer->elements / (double)buffer->layout.columns);
        double all = ceil(rows / side) * ceil((double)buffer->layout.columns / side);
        tiles = ceil(all * elements / (double)buffer->elements);
    }
    return (tw_pages){tiles, tiles * side * side * size};
}

double tw_issue_cycles(const tw_chip *chip, const tw_buffer *buffer, tw_pages pages) {
    bool is_paged =
        is_tiled(&buffer->layout) || (buffer->memory == TW_DRAM && !buffer->layout.in_one_bank);
    return pages.calls *
           (double)(chip->dma.issue_cycles + (is_paged ? tw_mesh_of(chip)->page_cycles : 0));
}

double tw_round_trip_cycles(const tw_chip *chip, tw_mesh_node from, tw_mesh_node to) {
    const tw_mesh *mesh = tw_mesh_of(chip);
    int64_t hops = (from.x != to.x) * mesh->width + (from.y != to.y) * mesh->height;
    return (double)(chip->noc.latency + hops * mesh->hop_cycles);
}

static void add_load(void *context, int resource) {
    tw_router *router = context;
    if (router->bytes[resource] == 0)
        router->used[router->used_count++] = resource;
    router->bytes[resource] += router->adding;
}

/* Returns the round trip. */
static double add_route(tw_router *router, const tw_mesh_transfer *transfer, tw_mesh_node other,
                        bool reads, double bytes) {
    router->adding = bytes;
    tw_visit_route(router->mesh, transfer->noc, reads ? other : transfer->core,
                   reads ? transfer->core : other, add_load, router);
    return tw_round_trip_cycles(router->chip, transfer->core, other);
}

/* Empties the router into loads, whose shares are of `size` bytes. */
static const tw_load *take_loads(tw_router *router, double size, int *count) {
    tw_load *loads = TW_NEW(router->arena, tw_load, router->used_count);
    for (int i = 0; i < router->used_count; i++) {
        loads[i] = (tw_load){router->used[i], router->bytes[router->used[i]] / size};
        router->bytes[router->used[i]] = 0;
    }
    *count = router->used_count;
    router->used_count = 0;
    return loads;
}

static bank_routes *bank_routes_of(const tw_router *router, const tw_mesh_transfer *transfer,
                                   bool reads) {
    int64_t node = transfer->core.y * router->mesh->width + transfer->core.x;
    return &router->to_banks[(node * TW_NOCS + transfer->noc) * 2 + reads];
}

static bool is_interleaved(const tw_mesh_access *access) {
    return access && access->buffer->memory == TW_DRAM && !access->buffer->layout.in_one_bank;
}

/* This needs an empty router. */
static void trace_bank_routes(tw_router *router, const tw_mesh_transfer *transfer, bool reads) {
    bank_routes *routes = bank_routes_of(router, transfer, reads);
    if (routes->links)
        return;
    for (int bank = 0; bank < router->mesh->bank_count; bank++)
        routes->round_trip = fmax(routes->round_trip,
                                  add_route(router, transfer, router->mesh->banks[bank], reads, 1));
    routes->links = take_loads(router, router->mesh->bank_count, &routes->link_count);
}

/* Returns the round trip. */
static double add_bank_routes(tw_router *router, const bank_routes *routes, double bytes) {
    for (int i = 0; i < routes->link_count; i++) {
        router->adding = routes->links[i].share * bytes;
        add_load(router, routes->links[i].resource);
    }
    return routes->round_trip;
}

static void add_banks(tw_router *router, const tw_mesh_transfer *transfer,
                      const tw_mesh_access *access, tw_pages pages) {
    const tw_chip *chip = router->chip;
    const tw_mesh *mesh = router->mesh;
    bool spreads = is_interleaved(access), reads = access != &transfer->to;
    int first = spreads ? 0 : access->buffer->layout.bank, count = spreads ? mesh->bank_count : 1;
    double trip =
        spreads ? add_bank_routes(router, bank_routes_of(router, transfer, reads), pages.bytes)
                : add_route(router, transfer, mesh->banks[first], reads, pages.bytes);
    int64_t page_bytes = (int64_t)ceil(fmin(pages.bytes / pages.calls, 0x1p60));
    router->adding = pages.calls * (double)tw_run_cost(chip, TW_DRAM, page_bytes) / count;
    for (int bank = first, links = tw_link_count(mesh); bank < first + count; bank++) {
        add_load(router, links + bank);
        if (!reads && mesh->dynamic_channels)
            add_load(router, links + mesh->bank_count + bank);
    }
    router->latency += trip + (double)chip->dram.latency;
    router->least_cycles += tw_issue_cycles(chip, access->buffer, pages);
}

/* The rows and the columns of a tiled buffer within which an access lies. */
static void bound(const tw_mesh_access *access, tw_range *rows, tw_range *columns) {
    int64_t width = access->buffer->layout.columns, first = access->offset, down = 0, along = 0;
    int64_t last_row = (access->buffer->elements - 1) / width;
    for (const tw_access_axis *axis = access->axes; axis < access->axes + access->rank; axis++) {
        if (axis->stride == TW_SCATTERED) {
            down += last_row;
            continue;
        }
        int64_t reach = (axis->extent - 1) * axis->stride;
        first += tw_min(reach, 0);
        down += axis->stride % width ? 0 : llabs(reach) / width;
        along += axis->stride % width ? llabs(reach) : 0;
    }
    first = tw_max(first, 0);
    along += first % width;
    *rows = (tw_range){first / width, tw_min(first / width + down + along / width, last_row)};
    *columns = along < width ? (tw_range){first % width, along} : (tw_range){0, width - 1};
}

/* The share of a range that lies in one piece of that size. */
static double overlap(tw_range range, int64_t piece, int64_t size) {
    return (double)(tw_min(range.high + 1, (piece + 1) * size) - tw_max(range.low, piece * size)) /
           (double)(range.high + 1 - range.low);
}

/* What lies in the core's own shard needs no call and no network. */
static void add_shards(tw_router *router, const tw_mesh_transfer *transfer,
                       const tw_mesh_access *access, tw_pages pages) {
    const tw_buffer_layout *layout = &access->buffer->layout;
    int64_t height = layout->shard_rows, width = layout->shard_columns;
    int64_t across = tw_shards_across(access->buffer);
    tw_range rows, columns;
    bound(access, &rows, &columns);
    double remote = 0, trip = 0;
    for (int64_t i = rows.low / height; i <= rows.high / height; i++)
        for (int64_t j = columns.low / width; j <= columns.high / width; j++) {
            int64_t shard = i * across + j;
            tw_mesh_node owner =
                tw_core_node(router->mesh, shard % layout->grid_x, shard / layout->grid_x);
            if (owner.x == transfer->core.x && owner.y == transfer->core.y)
                continue;
            double share = overlap(rows, i, height) * overlap(columns, j, width);
            remote += share;
            trip = fmax(trip, add_route(router, transfer, owner, access != &transfer->to,
                                        share * pages.bytes));
        }
    router->latency += trip;
    router->least_cycles += remote * tw_issue_cycles(router->chip, access->buffer, pages);
    router->link_bytes += remote * pages.bytes;
}

static double add_access(tw_router *router, const tw_mesh_transfer *transfer,
                         const tw_mesh_access *access) {
    tw_pages pages = tw_pages_of(access);
    if (pages.bytes > 0 && access->buffer->memory == TW_DRAM)
        add_banks(router, transfer, access, pages);
    else if (pages.bytes > 0 && access->buffer->layout.shard_rows)
        add_shards(router, transfer, access, pages);
    return pages.bytes;
}

static void add_receivers(tw_router *router, const tw_mesh_transfer *transfer, double bytes) {
    const tw_core_box *box = transfer->receivers;
    int64_t count = tw_cores_in(*box);
    if (!count || bytes == 0)
        return;
    tw_mesh_node low = tw_core_node(router->mesh, box->x0, box->y0);
    tw_mesh_node high = tw_core_node(router->mesh, box->x1, box->y1);
    router->link_bytes += bytes * (double)count;
    router->least_cycles += (double)router->chip->dma.issue_cycles;
    if (count == 1) {
        router->latency += add_route(router, transfer, low, false, bytes);
        return;
    }
    router->adding = bytes;
    tw_visit_multicast(router->mesh, transfer->noc, transfer->core, low, high, add_load, router);
    tw_mesh_node far = {low.x == transfer->core.x ? high.x : low.x,
                        low.y == transfer->core.y ? high.y : low.y};
    router->latency += tw_round_trip_cycles(router->chip, transfer->core, far) +
                       (double)router->mesh->multicast_cycles;
}

tw_transfer_plan tw_plan_mesh_transfer(tw_router *router, const tw_mesh_transfer *transfer) {
    const tw_chip *chip = router->chip;
    if (is_interleaved(&transfer->from) || is_interleaved(transfer->indices))
        trace_bank_routes(router, transfer, true);
    if (is_interleaved(&transfer->to))
        trace_bank_routes(router, transfer, false);
    router->least_cycles = router->latency = router->link_bytes = 0;
    double read = add_access(router, transfer, &transfer->from);
    double written = add_access(router, transfer, &transfer->to);
    if (transfer->indices)
        add_access(router, transfer, transfer->indices);
    if (transfer->receivers)
        add_receivers(router, transfer, written);

    double size = fmax(1, fmax(read, written));
    double cycles = fmax(fmax(router->least_cycles, (double)chip->dma.issue_cycles),
                         size / tw_bytes_per_cycle(chip, TW_SCRATCHPAD));
    double busiest_link = 0;
    for (int i = 0, links = tw_link_count(router->mesh); i < router->used_count; i++)
        if (router->used[i] < links && router->bytes[router->used[i]] > busiest_link)
            busiest_link = router->bytes[router->used[i]];
    cycles = fmax(cycles, busiest_link * chip->clock / chip->noc.bandwidth);
    tw_transfer_plan plan = {.flow = {.remaining = size,
                                      .most_rate = size / fmax(1, cycles * TW_TICKS_PER_CYCLE),
                                      .copies = 1},
                             .latency = tw_ticks_of(router->latency),
                             .link_bytes = (int64_t)fmin(router->link_bytes, 0x1p62)};
    plan.flow.loads = take_loads(router, size, &plan.flow.load_count);
    return plan;
}
