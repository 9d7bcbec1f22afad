/* The loads that a transfer puts on a mesh's links and banks. Few transfers differ in their routes,
 * so the loads are traced once and shared. */
#ifndef TW_SIM_ROUTES_H
#define TW_SIM_ROUTES_H

#include "base/table.h"
#include "chip/mesh.h"
#include "sim/flows.h"

typedef enum {
    TW_LEG_UNICAST,    /* from `core` to `low` */
    TW_LEG_REPLY,      /* from `low` to `core` */
    TW_LEG_MULTICAST,  /* from `core` to the cores from `low` to `high` */
    TW_LEG_TO_BANKS,   /* evenly from `core` to all banks */
    TW_LEG_FROM_BANKS, /* and back */
    TW_LEG_READ_BANKS, /* evenly the time of the banks numbered from `low.x` to `high.x` */
    TW_LEG_WRITE_BANKS
} tw_leg_kind;

/* One part of a transfer's way. */
typedef struct {
    tw_leg_kind kind;
    int noc;
    tw_mesh_node low, high;
    double share; /* of the transfer's bytes */
} tw_leg;

typedef struct {
    const tw_load *loads;
    int load_count;
    double busiest_link; /* its share */
} tw_route;

typedef struct tw_routes tw_routes;

tw_routes *tw_routes_create(tw_arena *arena, const tw_chip *chip);

/* Gives the network its resources. A link's resource has the link's number. */
int tw_mesh_resources(const tw_mesh *mesh);
void tw_add_mesh_resources(tw_flows *network, const tw_chip *chip);

uint64_t tw_legs_hash(tw_mesh_node core, const tw_leg *legs, int count);

tw_route tw_route_of(tw_routes *routes, tw_mesh_node core, const tw_leg *legs, int count);

/* In all its routes so far. */
int64_t tw_traced_loads(const tw_routes *routes);

#endif
