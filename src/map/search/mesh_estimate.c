/* A guess at a schedule's time on a mesh chip, where each movement engine does one thing at a time.
 * It is never reported. */
#include "map/search/split.h"

#include "sim/mesh_transfer.h"

/* Routes to scattered banks share a column's links for about this much of their way. */
static const double SHARE_OF_COLUMN = 0.8;
/* Cores that read each other's shards at random sustain about this many links for each row and
 * column of the mesh. */
static const double LINKS_ACROSS = 0.6;

typedef struct {
    double moving, latency; /* between one core and the operand's home */
    double sending;         /* the multicast, with its signals */
    double memory;          /* for which the home is busy with that block of every core */
} block_time;

static int bank_columns(const tw_mesh *mesh) {
    uint64_t columns = 0;
    for (int i = 0; i < mesh->bank_count; i++)
        columns |= (uint64_t)1 << mesh->banks[i].x;
    return __builtin_popcountll(columns);
}

static bool is_read_on_noc_1(const tw_map_work *work, const tw_schedule *schedule,
                             const tw_work_operand *operand) {
    return operand->use == TW_USE_A && operand->memory == TW_DRAM &&
           tw_multicast_size(work, schedule, operand) > 1 &&
           !tw_is_relayed(work, schedule, operand);
}

/* Reads on NoC 0 and writes on NoC 1 run along the cores' own columns; the others along the banks'.
 */
static double crowded_links(const tw_map_work *work, const tw_schedule *schedule,
                            const tw_work_operand *operand, double movers) {
    const tw_mesh *mesh = tw_mesh_of(work->chip);
    if (is_read_on_noc_1(work, schedule, operand))
        return bank_columns(mesh) / SHARE_OF_COLUMN;
    double links = fmin(movers, (double)tw_grid_width(work, schedule)) / SHARE_OF_COLUMN;
    return operand->memory == TW_DRAM
               ? links
               : fmin(movers, LINKS_ACROSS * (double)(mesh->width + mesh->height));
}

/* Whether each core's share of a product's result is its own shard. */
static bool is_own_shard(const tw_schedule *schedule, const tw_work_operand *operand) {
    const tw_buffer_layout *layout = &operand->layout;
    return layout->shard_rows && tw_is_2d(schedule->split) && operand->use > TW_USE_B &&
           operand->dim_count == 2 &&
           operand->access.strides[operand->dims[0]] == layout->columns &&
           schedule->span[operand->dims[0]] == layout->shard_rows &&
           schedule->span[operand->dims[1]] == layout->shard_columns;
}

/* Whether the cores share one axis alone, and cut it where the operand's shards end. */
static bool is_own_line(const tw_map_work *work, const tw_schedule *schedule, const tw_loops *loops,
                        const tw_work_operand *operand) {
    const tw_buffer_layout *layout = &operand->layout;
    if (!layout->shard_rows || tw_is_2d(schedule->split) || operand->access.offset ||
        operand->access.windows || loops->cores == 1)
        return false;
    int axis = 0;
    while (axis < work->loop_rank - 1 && schedule->span[axis] >= work->axes[axis].extent)
        axis++;
    int64_t stride = operand->access.strides[axis], span = schedule->span[axis];
    if (tw_parts_along(work, schedule, 1U << axis) != loops->cores)
        return false;
    if (layout->shard_columns >= layout->columns)
        return stride * span == layout->shard_rows * layout->columns;
    return stride == 1 && span == layout->shard_columns &&
           layout->shard_rows * layout->columns >= operand->elements;
}

static block_time time_block(const tw_map_work *work, const tw_schedule *schedule,
                             const tw_loops *loops, const tw_work_operand *operand) {
    const tw_chip *chip = work->chip;
    const tw_mesh *mesh = tw_mesh_of(chip);
    tw_access_axis axes[TW_MAX_AXES];
    tw_block_axes(work, schedule, operand, axes);
    tw_buffer home = {.memory = operand->memory,
                      .dtype = operand->dtype,
                      .elements = operand->elements,
                      .layout = operand->layout};
    tw_pages pages = tw_pages_of(&(tw_mesh_access){&home, 0, axes, operand->dim_count});
    if (is_own_shard(schedule, operand) || is_own_line(work, schedule, loops, operand))
        return (block_time){.moving = pages.bytes / tw_bytes_per_cycle(chip, TW_SCRATCHPAD)};

    double group = (double)tw_multicast_size(work, schedule, operand),
           movers = (double)loops->cores / group;
    double link = chip->noc.bandwidth / chip->clock, alone = pages.bytes / link;
    double trip = tw_round_trip_cycles(chip, (tw_mesh_node){0, 0}, (tw_mesh_node){1, 1});
    block_time time = {.latency = trip};
    if (operand->memory == TW_DRAM) {
        time.memory = movers * pages.bytes / tw_bytes_per_cycle(chip, TW_DRAM);
        time.latency += (double)chip->dram.latency;
    }
    double shards = home.layout.shard_rows ? (double)tw_shard_count(&home) : INFINITY;
    double crowded = alone * movers / fmin(crowded_links(work, schedule, operand, movers), shards);
    time.moving =
        fmax(fmax(tw_issue_cycles(chip, &home, pages), alone), fmax(time.memory, crowded));
    if (tw_blocks_in_turn(work, schedule, operand))
        time = (block_time){.moving = pages.bytes / tw_bytes_per_cycle(chip, TW_SCRATCHPAD)};
    if (group > 1)
        time.sending = alone + trip + (double)mesh->multicast_cycles;
    return time;
}

/* The engines that may each be the slowest. With a relay, different cores read a and b. */
enum { LOADER, STORER, RELAY, ENGINES };

typedef struct {
    double total[ENGINES],
        first[ENGINES];                /* in all, and for one block of each operand that it loads */
    double latency[TW_MOST_LOOPS + 1]; /* of the loader's fence at each level */
    double until_first;                /* when the first operation can start */
    double first_memory, store, store_memory;
} traffic;

static void add_load(traffic *all, int engine, double cycles, double visits) {
    all->total[engine] += cycles * visits;
    all->first[engine] += cycles;
    all->until_first = fmax(all->until_first, all->first[engine]);
}

static void add_operand(const tw_map_work *work, const tw_schedule *schedule, const tw_loops *loops,
                        const tw_work_operand *operand, traffic *all, double *memory) {
    int level = tw_operand_ring(work, schedule, loops, operand).level;
    block_time block = time_block(work, schedule, loops, operand);
    double visits = (double)loops->visits[level] * tw_fullness(schedule, loops, operand->loops);
    double fetch = block.moving + block.latency;
    *memory += block.memory * visits;
    if (operand->use > TW_USE_INPUT) {
        all->total[STORER] += fetch * visits;
        all->store += fetch;
        all->store_memory += block.memory;
        return;
    }
    all->first_memory += block.memory;
    if (tw_is_relayed(work, schedule, operand)) {
        add_load(all, schedule->split == TW_SPLIT_A ? LOADER : RELAY, fetch, visits);
        add_load(all, STORER, block.sending, visits);
    } else if (block.sending > 0) {
        add_load(all, operand->use == TW_USE_A ? STORER : LOADER, fetch + block.sending, visits);
        all->total[RELAY] += operand->use == TW_USE_B ? block.sending * visits : 0;
    } else {
        add_load(all, LOADER, block.moving + fmax(block.latency - all->latency[level], 0), visits);
        all->latency[level] = fmax(all->latency[level], block.latency);
    }
    all->until_first = fmax(all->until_first,
                            fmax(block.moving, all->first_memory) + block.latency + block.sending);
}

tw_estimate tw_mesh_estimate(const tw_map_work *work, const tw_schedule *schedule,
                             const tw_loops *loops, double compute) {
    tw_estimate estimate = {.matrix = compute,
                            .uses_slow_network = is_read_on_noc_1(work, schedule, work->operands)};
    traffic all = {0};
    for (const tw_work_operand *operand = work->operands;
         operand < work->operands + work->operand_count; operand++)
        if (!operand->chained && operand->use != TW_USE_INDICES)
            add_operand(work, schedule, loops, operand, &all, &estimate.memory);
    estimate.loading = all.total[LOADER];

    double later_tiles = (double)loops->visits[loops->tile_loops] - 1;
    double step = compute / (double)loops->visits[loops->loop_count];
    double loading = estimate.memory - all.first_memory - all.store_memory * (later_tiles + 1);
    for (int engine = 0; engine < ENGINES; engine++)
        loading = fmax(
            loading,
            all.total[engine] - all.first[engine] -
                (engine == STORER ? fmin(all.total[STORER], all.store * (later_tiles + 1)) : 0));
    /* An engine that sends a also stores the result, and so fetches nothing ahead of that. */
    bool pauses = all.first[STORER] > 0;
    double pause = pauses                        ? all.store + all.first[STORER]
                   : schedule->output_slots == 1 ? all.store
                                                 : 0;
    double steady = schedule->input_slots == 1
                        ? compute + loading + later_tiles * pause
                        : fmax(compute + later_tiles * pause,
                               loading + step + (pauses ? later_tiles * (all.store + step) : 0));
    steady = fmax(steady, step + fmax(all.total[STORER] - all.first[STORER] - all.store,
                                      estimate.memory - all.first_memory - all.store_memory));
    estimate.ramps = all.until_first + all.store;
    estimate.cycles = estimate.ramps + steady;
    return estimate;
}
