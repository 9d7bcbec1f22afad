/* A copy on a mesh chip as a flow over its links and DRAM banks. */
#ifndef TW_SIM_MESH_TRANSFER_H
#define TW_SIM_MESH_TRANSFER_H

#include "sim/memory.h"
#include "sim/routes.h"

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

enum { TW_END_FROM, TW_END_TO, TW_END_INDICES, TW_ENDS };

/* What follows from one end's size alone. */
typedef struct {
    const tw_buffer *buffer; /* NULL for the indices of a plain copy */
    tw_pages pages;
    double issue_cycles;
    double bank_bytes; /* of the banks' time, with whole bursts */
    /* Of a sharded buffer: how far the region starts before its offset, and reaches from there. */
    int64_t before, rows, columns;
} tw_mesh_end;

tw_mesh_end tw_mesh_end_of(const tw_chip *chip, const tw_mesh_access *access);

typedef struct {
    tw_mesh_end ends[TW_ENDS];
    double busy_cycles; /* that the program says its engine takes, at least */
    int noc;
    tw_core_box receivers;
    bool banks_are_alike; /* no copy that runs with it uses only one */
} tw_mesh_copy;

/* The transfers that have been planned on one chip. It belongs to one thread at a time. */
typedef struct tw_router tw_router;

tw_router *tw_router_create(tw_arena *arena, const tw_chip *chip);

/* Roughly, what it holds. */
int64_t tw_router_bytes(const tw_router *router);

/* Equal plans are one object. `offsets` has one for each end, and counts only if that is sharded.
 */
const tw_transfer_plan *tw_plan_mesh_transfer(tw_router *router, const tw_mesh_copy *copy,
                                              tw_mesh_node core, const int64_t *offsets);

#endif
