/* A mesh chip's links and DRAM banks as resources of a network, and a copy as a flow over them. */
#ifndef TW_SIM_MESH_TRANSFER_H
#define TW_SIM_MESH_TRANSFER_H

#include "chip/mesh.h"
#include "sim/memory.h"

/* One end of a copy. */
typedef struct {
    const tw_buffer *buffer;
    int64_t offset;
    const tw_access_axis *axes;
    int rank;
} tw_mesh_access;

/* The calls that an engine makes to move an access, and the bytes that they put on the network. */
typedef struct {
    double calls, bytes;
} tw_pages;

tw_pages tw_pages_of(const tw_mesh_access *access);

/* The time that the engine takes to issue them. */
double tw_issue_cycles(const tw_chip *chip, const tw_buffer *buffer, tw_pages pages);

/* Until the reply to a request has come back, on the same network. */
double tw_round_trip_cycles(const tw_chip *chip, tw_mesh_node from, tw_mesh_node to);

typedef struct {
    tw_mesh_access from, to;
    const tw_mesh_access *indices; /* or NULL */
    tw_mesh_node core;
    int noc;
    const tw_core_box *receivers; /* or NULL */
} tw_mesh_transfer;

/* Finds the links that transfers load, and caches routes. */
typedef struct tw_router tw_router;

tw_router *tw_router_create(tw_arena *arena, const tw_chip *chip);

/* Gives the network its resources. A link's resource has the link's number. */
void tw_add_mesh_resources(tw_flows *network, const tw_chip *chip);

tw_transfer_plan tw_plan_mesh_transfer(tw_router *router, const tw_mesh_transfer *transfer);

#endif
