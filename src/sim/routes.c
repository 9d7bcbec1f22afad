#include "sim/routes.h"

#include "base/random.h"
#include "sim/cost.h"

#include <string.h>

struct tw_routes {
    tw_arena *arena;
    const tw_mesh *mesh;
    int links;
    bool *never_fills; /* by resource */
    TW_LIST(tw_route) known;
    tw_table by_hash;
    int64_t traced_loads;
    tw_route *all_banks; /* by node, network and direction; every link that they use */

    double *shares; /* by resource; zero between routes */
    int *used, used_count;
    double adding; /* to each link that is visited */
};

/* The links, then the banks, then each bank's writes on dynamic channels. */
int tw_mesh_resources(const tw_mesh *mesh) {
    return tw_link_count(mesh) + 2 * mesh->bank_count;
}

static double bank_rate(const tw_chip *chip) {
    return tw_bytes_per_cycle(chip, TW_DRAM) / tw_mesh_of(chip)->bank_count;
}

void tw_add_mesh_resources(tw_flows *network, const tw_chip *chip) {
    const tw_mesh *mesh = tw_mesh_of(chip);
    int links = tw_link_count(mesh), banks = mesh->bank_count;
    tw_fairness *fairness = network->fairness =
        tw_fairness_create(network->arena, tw_mesh_resources(mesh) + 1);
    tw_set_capacities(fairness, 0, links, chip->noc.bandwidth / chip->clock, 1);
    tw_set_capacities(fairness, links, banks, bank_rate(chip), 1);
    tw_set_capacities(fairness, links + banks, banks, bank_rate(chip) / chip->dram.efficiency,
                      mesh->dynamic_channels ? mesh->mixed_write_efficiency : 1);
}

/* Banks that are slower than their node's ways in and out never fill those. */
static void mark_bank_ports(tw_routes *routes, const tw_chip *chip, tw_mesh_node node) {
    const tw_mesh *mesh = routes->mesh;
    double rate = 0;
    for (int i = 0; i < mesh->bank_count; i++)
        rate += tw_same_node(mesh->banks[i], node) ? bank_rate(chip) : 0;
    if (rate > chip->noc.bandwidth / chip->clock || tw_has_core(mesh, node))
        return;
    for (int noc = 0; noc < TW_NOCS; noc++)
        for (tw_link_kind kind = TW_LINK_ENTRY; kind <= TW_LINK_EXIT; kind++)
            routes->never_fills[tw_link_number(mesh, (tw_mesh_link){noc, node, kind})] = true;
}

tw_routes *tw_routes_create(tw_arena *arena, const tw_chip *chip) {
    const tw_mesh *mesh = tw_mesh_of(chip);
    int resources = tw_mesh_resources(mesh);
    tw_routes routes = {arena,
                        mesh,
                        tw_link_count(mesh),
                        TW_NEW(arena, bool, resources),
                        .all_banks =
                            TW_NEW(arena, tw_route, mesh->width * mesh->height * TW_NOCS * 2),
                        .shares = TW_NEW(arena, double, resources),
                        .used = TW_NEW(arena, int, resources)};
    for (int i = 0; i < mesh->bank_count; i++)
        mark_bank_ports(&routes, chip, mesh->banks[i]);
    return TW_CLONE(arena, &routes, 1);
}

static void add_load(void *context, int resource) {
    tw_routes *routes = context;
    if (routes->shares[resource] == 0)
        routes->used[routes->used_count++] = resource;
    routes->shares[resource] += routes->adding;
}

static tw_route take_loads(tw_routes *routes) {
    tw_load *loads = TW_NEW(routes->arena, tw_load, routes->used_count);
    tw_route route = {loads, 0, 0};
    for (int i = 0; i < routes->used_count; i++) {
        tw_load load = {routes->used[i], routes->shares[routes->used[i]]};
        routes->shares[load.resource] = 0;
        if (load.resource < routes->links && load.share > route.busiest_link)
            route.busiest_link = load.share;
        if (!routes->never_fills[load.resource])
            loads[route.load_count++] = load;
    }
    routes->traced_loads += routes->used_count;
    routes->used_count = 0;
    return route;
}

/* The first call for a leg needs `shares` to be empty. */
static const tw_route *all_banks(tw_routes *routes, tw_mesh_node core, const tw_leg *leg) {
    const tw_mesh *mesh = routes->mesh;
    bool reads = leg->kind == TW_LEG_FROM_BANKS;
    tw_route *route =
        &routes->all_banks[((core.y * mesh->width + core.x) * TW_NOCS + leg->noc) * 2 + reads];
    if (route->loads)
        return route;
    routes->adding = 1;
    for (int i = 0; i < mesh->bank_count; i++)
        tw_visit_route(mesh, leg->noc, reads ? mesh->banks[i] : core, reads ? core : mesh->banks[i],
                       add_load, routes);
    *route = take_loads(routes);
    return route;
}

static bool spans_banks(const tw_leg *leg) {
    return leg->kind == TW_LEG_TO_BANKS || leg->kind == TW_LEG_FROM_BANKS;
}

static void add_leg(tw_routes *routes, tw_mesh_node core, const tw_leg *leg) {
    const tw_mesh *mesh = routes->mesh;
    routes->adding = leg->share;
    if (leg->kind == TW_LEG_UNICAST) {
        tw_visit_route(mesh, leg->noc, core, leg->low, add_load, routes);
    } else if (leg->kind == TW_LEG_REPLY) {
        tw_visit_route(mesh, leg->noc, leg->low, core, add_load, routes);
    } else if (leg->kind == TW_LEG_MULTICAST) {
        tw_visit_multicast(mesh, leg->noc, core, leg->low, leg->high, add_load, routes);
    } else if (spans_banks(leg)) {
        const tw_route *route = all_banks(routes, core, leg);
        for (int i = 0; i < route->load_count; i++) {
            routes->adding = route->loads[i].share / mesh->bank_count * leg->share;
            add_load(routes, route->loads[i].resource);
        }
    } else {
        for (int bank = leg->low.x; bank <= leg->high.x; bank++) {
            add_load(routes, routes->links + bank);
            if (leg->kind == TW_LEG_WRITE_BANKS && mesh->dynamic_channels)
                add_load(routes, routes->links + mesh->bank_count + bank);
        }
    }
}

static uint64_t node_bits(tw_mesh_node node) {
    return (uint64_t)node.x * TW_MAX_MESH_SIDE + (uint64_t)node.y;
}

uint64_t tw_legs_hash(tw_mesh_node core, const tw_leg *legs, int count) {
    uint64_t hash = node_bits(core);
    for (const tw_leg *leg = legs; leg < legs + count; leg++) {
        uint64_t share, way = (uint64_t)leg->kind * TW_NOCS + (uint64_t)leg->noc + 1;
        memcpy(&share, &leg->share, sizeof share);
        way = way << 48 | node_bits(leg->low) << 32 | node_bits(leg->high) << 16;
        hash = tw_mix(tw_mix(hash ^ way) ^ share);
    }
    return hash;
}

tw_route tw_route_of(tw_routes *routes, tw_mesh_node core, const tw_leg *legs, int count) {
    uint64_t hash = tw_legs_hash(core, legs, count);
    int64_t known = tw_table_get(&routes->by_hash, &hash, sizeof hash);
    if (known >= 0)
        return routes->known.items[known];
    for (const tw_leg *leg = legs; leg < legs + count; leg++)
        if (spans_banks(leg))
            all_banks(routes, core, leg);
    for (const tw_leg *leg = legs; leg < legs + count; leg++)
        add_leg(routes, core, leg);
    tw_route route = take_loads(routes);
    tw_table_put(routes->arena, &routes->by_hash, &hash, sizeof hash, routes->known.count);
    TW_PUSH(routes->arena, routes->known, route);
    return route;
}

int64_t tw_traced_loads(const tw_routes *routes) {
    return routes->traced_loads;
}
