#include "sim/memory.h"

#include "chip/mesh.h"

#include <math.h>
#include <stdlib.h>

/* Then, for each partition, its channels and its link to the others. */
enum { SHARED_MEMORY, CORE_NETWORK, FIRST_PARTITION };
enum { MOST_RESOURCES = FIRST_PARTITION + 2 * TW_MAX_PARTITIONS };

static int channels_of(int partition) {
    return FIRST_PARTITION + 2 * partition;
}

static int link_of(int partition) {
    return channels_of(partition) + 1;
}

int tw_memory_resources(const tw_chip *chip) {
    return channels_of((int)chip->dram.partitions);
}

void tw_add_memory_resources(tw_flows *network, const tw_chip *chip) {
    int partitions = (int)chip->dram.partitions;
    tw_fairness *fairness = network->fairness =
        tw_fairness_create(network->arena, tw_memory_resources(chip) + 1);
    tw_set_capacities(fairness, SHARED_MEMORY, 1, tw_bytes_per_cycle(chip, TW_SHARED), 1);
    tw_set_capacities(fairness, CORE_NETWORK, 1, chip->noc.bandwidth / chip->clock, 1);
    for (int i = 0; i < partitions; i++) {
        tw_set_capacities(fairness, channels_of(i), 1,
                          tw_bytes_per_cycle(chip, TW_DRAM) / partitions, 1);
        tw_set_capacities(fairness, link_of(i), 1, chip->dram.remote.bandwidth / chip->clock, 1);
    }
}

int tw_core_partition(const tw_chip *chip, int core) {

    return tw_mesh_of(chip) ? 0 : (int)(core % chip->dram.partitions);
}

int tw_home_partition(const tw_chip *chip, int own_partition, int64_t address) {
    if (chip->dram.placement == TW_PLACE_INTERLEAVED)
        return TW_ALL_PARTITIONS;
    if (chip->dram.placement == TW_PLACE_LOCAL)
        return own_partition;
    return (int)tw_min(address / tw_ceil_div(chip->dram.size, chip->dram.partitions),
                       chip->dram.partitions - 1);
}

double tw_dram_reach(const tw_chip *chip, int64_t cores) {
    double all = (double)chip->dram.partitions;
    if (all == 1 || chip->dram.placement == TW_PLACE_BY_ADDRESS)
        return 1 / all;
    /* The partition with the most cores sets the pace. */
    double used = (double)cores / (double)tw_ceil_div(cores, chip->dram.partitions);
    if (chip->dram.placement == TW_PLACE_LOCAL)
        return used / all;
    double link = chip->dram.remote.bandwidth / chip->clock / tw_bytes_per_cycle(chip, TW_DRAM);
    return fmin(1, used * link * all / (all - 1));
}

/* And equal strides by falling extent. For so few axes, qsort's calls would take longer. */
static void sort_by_stride(tw_access_axis *axes, int rank) {
    for (int i = rank - 2; i >= 0; i--) {
        tw_access_axis moved = axes[i];
        int at = i;
        for (; at + 1 < rank &&
               (axes[at + 1].stride != moved.stride ? axes[at + 1].stride < moved.stride
                                                    : axes[at + 1].extent > moved.extent);
             at++)
            axes[at] = axes[at + 1];
        axes[at] = moved;
    }
}

/* A run grows along an axis if its pieces touch, or if to read through the gaps is the cheaper. */
static int64_t dram_cost(const tw_chip *chip, tw_dtype dtype, tw_access_axis *axes, int rank) {
    sort_by_stride(axes, rank);
    int64_t run = 1, runs = 1, run_cost = tw_run_cost(chip, TW_DRAM, tw_dtype_bytes(dtype, 1));
    for (const tw_access_axis *axis = axes; axis < axes + rank; axis++) {
        if (axis->stride == 0 || axis->extent == 1)
            continue;
        if (axis->stride < run || axis->stride == TW_SCATTERED ||
            tw_dtype_bytes(dtype, axis->stride) > run_cost) {
            runs = tw_mul_sat(runs, axis->extent);
            continue;
        }
        run = tw_min(tw_add_sat(run, tw_mul_sat(axis->extent - 1, axis->stride)), INT64_MAX / 64);
        run_cost = tw_run_cost(chip, TW_DRAM, tw_dtype_bytes(dtype, run));
    }
    return tw_mul_sat(runs, run_cost);
}

tw_memory_access tw_access_of(const tw_chip *chip, tw_memory memory, tw_dtype dtype,
                              tw_access_axis *axes, int rank) {
    int64_t elements = 1;
    for (int i = 0; i < rank; i++) {
        axes[i].stride = llabs(axes[i].stride);
        if (axes[i].stride != 0 || axes[i].extent < 1)
            elements = tw_mul_sat(elements, tw_max(axes[i].extent, 0));
    }
    int64_t bytes = tw_dtype_bytes(dtype, elements);
    return (tw_memory_access){
        .memory = memory,
        .partition = TW_ALL_PARTITIONS,
        .bytes = bytes,
        .cost = memory == TW_DRAM && bytes ? dram_cost(chip, dtype, axes, rank) : bytes};
}

typedef struct {
    double bytes[MOST_RESOURCES];
    double least_cycles, link_bytes;
    int64_t latency;
} demand;

static void add_dram_access(const tw_chip *chip, const tw_memory_access *access, int own,
                            demand *d) {
    bool spread = access->partition == TW_ALL_PARTITIONS;
    double share = spread ? 1 / (double)chip->dram.partitions : 1, remote = 0;
    for (int i = 0; i < chip->dram.partitions; i++) {
        if (spread || i == access->partition) {
            d->bytes[channels_of(i)] += share * (double)access->cost;
            remote += i == own ? 0 : share * (double)access->bytes;
        }
    }
    d->bytes[link_of(own)] += remote;
    d->link_bytes += remote;
    d->latency += chip->dram.latency + (remote > 0 ? chip->dram.remote.latency : 0);
    /* Bursts go to all channels in turn, and each takes one channel's time. */
    double one_burst =
        (double)(chip->dram.burst * chip->dram.channels) / tw_bytes_per_cycle(chip, TW_DRAM);
    d->least_cycles = fmax(d->least_cycles, one_burst);
}

static void add_access(const tw_chip *chip, const tw_memory_access *access, int own, demand *d) {
    if (!access->bytes)
        return;
    double rate = tw_is_in_core(access->memory) ? tw_bytes_per_cycle(chip, access->memory)
                                                : chip->dma.bandwidth / chip->clock;
    d->least_cycles = fmax(d->least_cycles, (double)access->bytes / rate);
    if (access->memory == TW_DRAM) {
        add_dram_access(chip, access, own, d);
    } else if (access->memory == TW_SHARED) {
        d->bytes[SHARED_MEMORY] += (double)access->cost;
        d->latency += chip->shared.latency;
    }
}

bool tw_passes_through_shared(const tw_chip *chip, const tw_transfer *transfer) {
    return transfer->receivers > 1 && transfer->from.memory == TW_DRAM &&
           chip->dma.shared_reads == TW_READS_THROUGH_SHARED;
}

/* The shared memory is written once, and read by all the receivers side by side. */
static void add_receivers(const tw_chip *chip, const tw_transfer *transfer, demand *d) {
    double sent = (double)tw_min(transfer->from.bytes, transfer->to.bytes);
    double received = sent * (double)transfer->receivers;
    if (tw_passes_through_shared(chip, transfer)) {
        d->bytes[SHARED_MEMORY] += sent + received;
        d->latency += chip->shared.latency;
        return;
    }
    d->bytes[CORE_NETWORK] = sent;
    d->link_bytes += received;
    d->latency += chip->noc.latency;
}

tw_transfer_plan tw_plan_transfer(tw_arena *arena, const tw_chip *chip,
                                  const tw_transfer *transfer) {
    demand d = {.least_cycles = (double)chip->dma.issue_cycles};
    add_access(chip, &transfer->from, transfer->partition, &d);
    add_access(chip, &transfer->to, transfer->partition, &d);
    add_access(chip, &transfer->indices, transfer->partition, &d);
    if (transfer->receivers)
        add_receivers(chip, transfer, &d);
    /* Flows are fair in the bytes that they ask of their busiest memory or link. */
    int resources = channels_of((int)chip->dram.partitions), used = 0;
    double size = 1, dram = 0;
    for (int i = 0; i < chip->dram.partitions; i++)
        size = fmax(size, dram += d.bytes[channels_of(i)]);
    size = fmax(size, fmax(d.bytes[SHARED_MEMORY], d.bytes[CORE_NETWORK]));
    tw_load loads[MOST_RESOURCES];
    for (int i = 0; i < resources; i++)
        if (d.bytes[i] > 0)
            loads[used++] = (tw_load){i, d.bytes[i] / size};
    return (tw_transfer_plan){
        .flow = {.remaining = size,
                 .most_rate = size / fmax(1, d.least_cycles * TW_TICKS_PER_CYCLE),
                 .loads = TW_CLONE(arena, loads, used),
                 .load_count = used,
                 .copies = 1},
        .latency = tw_ticks_of((double)d.latency),
        .link_bytes = (int64_t)fmin(d.link_bytes, 0x1p62)};
}
