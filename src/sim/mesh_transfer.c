#include "sim/mesh_transfer.h"

#include <math.h>
#include <stdlib.h>

struct tw_router {
    tw_arena *arena;
    const tw_chip *chip;
    const tw_mesh *mesh;
    tw_routes *routes;
    TW_LIST(const tw_transfer_plan *) plans;
    tw_table plan_by_key;
    TW_LIST(tw_leg) legs; /* of the transfer that is being planned */
};

tw_router *tw_router_create(tw_arena *arena, const tw_chip *chip) {
    tw_router router = {arena, chip, tw_mesh_of(chip), .routes = tw_routes_create(arena, chip)};
    return TW_CLONE(arena, &router, 1);
}

int64_t tw_router_bytes(const tw_router *router) {
    enum { TABLE_BYTES = 256 }; /* for each plan, in the tables of plans and of routes */
    return tw_traced_loads(router->routes) * (int64_t)sizeof(tw_load) +
           router->plans.count * (int64_t)(sizeof(tw_transfer_plan) + TABLE_BYTES);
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

static int64_t round_trip(const tw_chip *chip, const tw_mesh *mesh, tw_mesh_node from,
                          tw_mesh_node to) {
    int64_t hops = (from.x != to.x) * mesh->width + (from.y != to.y) * mesh->height;
    return chip->noc.latency + hops * mesh->hop_cycles;
}

double tw_round_trip_cycles(const tw_chip *chip, tw_mesh_node from, tw_mesh_node to) {
    return (double)round_trip(chip, tw_mesh_of(chip), from, to);
}

static void measure_reach(const tw_mesh_access *access, tw_mesh_end *end) {
    int64_t width = access->buffer->layout.columns;
    for (const tw_access_axis *axis = access->axes; axis < access->axes + access->rank; axis++) {
        if (axis->stride == TW_SCATTERED) {
            end->rows += (access->buffer->elements - 1) / width;
            continue;
        }
        int64_t reach = (axis->extent - 1) * axis->stride;
        end->before -= tw_min(reach, 0);
        end->rows += axis->stride % width ? 0 : llabs(reach) / width;
        end->columns += axis->stride % width ? llabs(reach) : 0;
    }
}

tw_mesh_end tw_mesh_end_of(const tw_chip *chip, const tw_mesh_access *access) {
    tw_mesh_end end = {access->buffer, .pages = tw_pages_of(access)};
    if (end.pages.bytes <= 0)
        return end;
    int64_t page_bytes = (int64_t)ceil(fmin(end.pages.bytes / end.pages.calls, 0x1p60));
    end.issue_cycles = tw_issue_cycles(chip, end.buffer, end.pages);
    end.bank_bytes = end.pages.calls * (double)tw_run_cost(chip, TW_DRAM, page_bytes);
    if (end.buffer->layout.shard_rows)
        measure_reach(access, &end);
    return end;
}

typedef struct {
    tw_router *router;
    const tw_mesh_copy *copy;
    tw_mesh_node core;
    double size;
    double least_cycles, link_bytes;
    int64_t latency;
} planner;

static void add_leg(planner *p, tw_leg_kind kind, tw_mesh_node low, tw_mesh_node high,
                    double bytes) {
    TW_PUSH(p->router->arena, p->router->legs,
            (tw_leg){kind, p->copy->noc, low, high, bytes / p->size});
}

static int64_t trip_to(const planner *p, tw_mesh_node other) {
    return round_trip(p->router->chip, p->router->mesh, p->core, other);
}

/* Returns the round trip. */
static int64_t add_unicast(planner *p, tw_mesh_node other, bool reads, double bytes) {
    add_leg(p, reads ? TW_LEG_REPLY : TW_LEG_UNICAST, other, other, bytes);
    return trip_to(p, other);
}

/* Banks that all have the same load fill together, so one stands for them. */
static void add_banks(planner *p, const tw_mesh_end *end, bool reads) {
    const tw_mesh *mesh = p->router->mesh;
    const tw_buffer_layout *layout = &end->buffer->layout;
    tw_mesh_node first = {0}, last = {0};
    int64_t trip = 0;
    if (layout->in_one_bank) {
        first.x = last.x = layout->bank;
        trip = add_unicast(p, mesh->banks[layout->bank], reads, end->pages.bytes);
    } else {
        add_leg(p, reads ? TW_LEG_FROM_BANKS : TW_LEG_TO_BANKS, first, first, end->pages.bytes);
        last.x = p->copy->banks_are_alike ? 0 : mesh->bank_count - 1;
        for (int bank = 0; bank < mesh->bank_count; bank++)
            trip = tw_max(trip, trip_to(p, mesh->banks[bank]));
    }
    add_leg(p, reads ? TW_LEG_READ_BANKS : TW_LEG_WRITE_BANKS, first, last,
            end->bank_bytes / (layout->in_one_bank ? 1 : mesh->bank_count));
    p->latency += trip + p->router->chip->dram.latency;
    p->least_cycles += end->issue_cycles;
}

/* The rows and the columns of a tiled buffer within which a region lies. */
static void bound(const tw_mesh_end *end, int64_t offset, tw_range *rows, tw_range *columns) {
    int64_t width = end->buffer->layout.columns, last_row = (end->buffer->elements - 1) / width;
    int64_t first = tw_max(offset - end->before, 0), along = end->columns + first % width;
    *rows = (tw_range){first / width, tw_min(first / width + end->rows + along / width, last_row)};
    *columns = along < width ? (tw_range){first % width, along} : (tw_range){0, width - 1};
}

/* The share of a range that lies in one piece of that size. */
static double overlap(tw_range range, int64_t piece, int64_t size) {
    return (double)(tw_min(range.high + 1, (piece + 1) * size) - tw_max(range.low, piece * size)) /
           (double)(range.high + 1 - range.low);
}

/* What lies in the core's own shard needs no call and no network. */
static void add_shards(planner *p, const tw_mesh_end *end, int64_t offset, bool reads) {
    const tw_buffer_layout *layout = &end->buffer->layout;
    int64_t height = layout->shard_rows, width = layout->shard_columns;
    int64_t across = tw_shards_across(end->buffer), trip = 0;
    tw_range rows, columns;
    bound(end, offset, &rows, &columns);
    double remote = 0;
    for (int64_t i = rows.low / height; i * height <= rows.high; i++)
        for (int64_t j = columns.low / width; j * width <= columns.high; j++) {
            int64_t shard = i * across + j;
            tw_mesh_node owner =
                tw_core_node(p->router->mesh, shard % layout->grid_x, shard / layout->grid_x);
            if (tw_same_node(owner, p->core))
                continue;
            double share = overlap(rows, i, height) * overlap(columns, j, width);
            remote += share;
            trip = tw_max(trip, add_unicast(p, owner, reads, share * end->pages.bytes));
        }
    p->latency += trip;
    p->least_cycles += remote * end->issue_cycles;
    p->link_bytes += remote * end->pages.bytes;
}

static void add_receivers(planner *p, double bytes) {
    const tw_mesh *mesh = p->router->mesh;
    tw_core_box box = p->copy->receivers;
    int64_t count = tw_cores_in(box);
    if (!count || bytes == 0)
        return;
    tw_mesh_node low = tw_core_node(mesh, box.x0, box.y0),
                 high = tw_core_node(mesh, box.x1, box.y1);
    p->link_bytes += bytes * (double)count;
    p->least_cycles += (double)p->router->chip->dma.issue_cycles;
    if (count == 1) {
        p->latency += add_unicast(p, low, false, bytes);
        return;
    }
    add_leg(p, TW_LEG_MULTICAST, low, high, bytes);
    tw_mesh_node far = {low.x == p->core.x ? high.x : low.x, low.y == p->core.y ? high.y : low.y};
    p->latency += trip_to(p, far) + mesh->multicast_cycles;
}

static const tw_transfer_plan *new_plan(const planner *p) {
    tw_router *router = p->router;
    const tw_chip *chip = router->chip;
    tw_route route = tw_route_of(router->routes, p->core, router->legs.items, router->legs.count);
    double cycles = fmax(fmax(p->least_cycles, (double)chip->dma.issue_cycles),
                         p->size / tw_bytes_per_cycle(chip, TW_SCRATCHPAD));
    cycles = fmax(cycles, route.busiest_link * p->size * chip->clock / chip->noc.bandwidth);
    tw_transfer_plan plan = {.flow = {.remaining = p->size,
                                      .most_rate = p->size / fmax(1, cycles * TW_TICKS_PER_CYCLE),
                                      .loads = route.loads,
                                      .load_count = route.load_count,
                                      .copies = 1},
                             .latency = tw_ticks_of((double)p->latency),
                             .link_bytes = (int64_t)fmin(p->link_bytes, 0x1p62)};
    return TW_CLONE(router->arena, &plan, 1);
}

const tw_transfer_plan *tw_plan_mesh_transfer(tw_router *router, const tw_mesh_copy *copy,
                                              tw_mesh_node core, const int64_t *offsets) {
    double written = copy->ends[TW_END_TO].pages.bytes;
    planner p = {router, copy, core,
                 .size = fmax(1, fmax(copy->ends[TW_END_FROM].pages.bytes, written))};
    router->legs.count = 0;
    for (int i = 0; i < TW_ENDS; i++) {
        const tw_mesh_end *end = &copy->ends[i];
        if (end->pages.bytes > 0 && end->buffer->memory == TW_DRAM)
            add_banks(&p, end, i != TW_END_TO);
        else if (end->pages.bytes > 0 && end->buffer->layout.shard_rows)
            add_shards(&p, end, offsets[i], i != TW_END_TO);
    }
    add_receivers(&p, written);
    p.least_cycles = fmax(p.least_cycles, copy->busy_cycles);
    const struct {
        uint64_t legs;
        double size, least_cycles, link_bytes;
    } key = {tw_legs_hash(core, router->legs.items, router->legs.count), p.size, p.least_cycles,
             p.link_bytes};
    int64_t known = tw_table_get(&router->plan_by_key, &key, sizeof key);
    if (known >= 0)
        return router->plans.items[known];
    const tw_transfer_plan *plan = new_plan(&p);
    tw_table_put(router->arena, &router->plan_by_key, &key, sizeof key, router->plans.count);
    TW_PUSH(router->arena, router->plans, plan);
    return plan;
}
