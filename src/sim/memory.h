/* A chip's memories as resources of a network, and a transfer between them as a flow. */
#ifndef TW_SIM_MEMORY_H
#define TW_SIM_MEMORY_H

#include "sim/cost.h"
#include "sim/flows.h"

#define TW_ALL_PARTITIONS (-1)

typedef struct {
    int64_t extent, stride; /* in elements */
} tw_access_axis;

/* A stride for rows that lie anywhere, as a gather's do. */
#define TW_SCATTERED INT64_MAX

typedef struct {
    tw_memory memory;
    int partition; /* of DRAM, or TW_ALL_PARTITIONS */
    int64_t bytes; /* that are wanted */
    int64_t cost;  /* bytes' worth of the memory's time, with whole bursts and opened rows */
} tw_memory_access;

/* Reorders the axes. One with no stride is read once. The partition is the caller's to set. */
tw_memory_access tw_access_of(const tw_chip *chip, tw_memory memory, tw_dtype dtype,
                              tw_access_axis *axes, int rank);

int tw_core_partition(const tw_chip *chip, int core);
/* Where the chip's placement puts what a core of `own_partition` finds at a DRAM address. */
int tw_home_partition(const tw_chip *chip, int own_partition, int64_t address);

/* The share of the DRAM's rate that the first `cores` cores can draw, through their partitions. */
double tw_dram_reach(const tw_chip *chip, int64_t cores);

typedef struct {
    tw_memory_access from, to, indices; /* any may be empty */
    int partition;                      /* of the core that asks */
    int64_t receivers;                  /* the cores that it is sent to; 0 if it is not sent */
} tw_transfer;

/* Whether the receivers read it from the shared memory, and not from the network. */
bool tw_passes_through_shared(const tw_chip *chip, const tw_transfer *transfer);

typedef struct {
    tw_flow flow;     /* to copy, and start with an agent */
    tw_ticks latency; /* from the flow's end until the data is there */
    int64_t link_bytes;
} tw_transfer_plan;

/* Gives the network that many resources, and room for the link to other chips. */
int tw_memory_resources(const tw_chip *chip);
void tw_add_memory_resources(tw_flows *network, const tw_chip *chip);

tw_transfer_plan tw_plan_transfer(tw_arena *arena, const tw_chip *chip,
                                  const tw_transfer *transfer);

#endif
