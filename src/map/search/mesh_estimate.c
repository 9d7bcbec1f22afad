/* A guess at a schedule's time on a mesh chip, where each movement engine does one thing at a time.
 * It is never reported. */
#include "map/search/split.h"

#include "base/integer.h"
#include "sim/mesh_transfer.h"

/* Routes to scattered banks share a column's links for about this much of their way. */
static const double SHARE_OF_COLUMN = 0.8;
/* Cores that read each other's shards at random sustain about this many links for each row and
 * column of the mesh. */
static const double LINKS_ACROSS = 0.6;

/* Each doubling of the steps, from this many, counts as this share more. Small blocks start sooner,
 * but every step is a chance to wait for the network, and takes time to simulate. */
static const double FEW_STEPS = 2, PER_DOUBLING = 0.007;

typedef struct {
    double moving, latency;     /* between one core and the operand's home */
    double sending, signalling; /* the multicast, and what it takes however small it is */
    double fullness; /* the mean block's share of a full one's times, but for the latencies */
    double memory;   /* for which the home is busy with that block of every core */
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

static tw_pages pages_of_block(const tw_map_work *work, const tw_schedule *schedule,
                               const tw_work_operand *operand, const tw_buffer *home) {
    tw_access_axis axes[TW_MAX_AXES];
    tw_block_axes(work, schedule, operand, axes);
    return tw_pages_of(&(tw_mesh_access){home, 0, axes, operand->dim_count});
}

/* Tiles move whole, so a ragged block may take as long as a full one. */
static double fullness_in_pages(const tw_map_work *work, const tw_schedule *schedule,
                                const tw_loops *loops, const tw_work_operand *operand,
                                const tw_buffer *home, tw_pages full) {
    double share = 1;
    for (int i = loops->shared_loops; i < loops->loop_count; i++) {
        int axis = loops->loops[i];
        int64_t whole = loops->trips[axis] - 1,
                last = schedule->span[axis] - whole * schedule->block[axis];
        if (!(operand->loops >> axis & 1) || last == schedule->block[axis])
            continue;
        tw_schedule ragged = *schedule;
        ragged.block[axis] = last;
        double part = pages_of_block(work, &ragged, operand, home).bytes / fmax(full.bytes, 1);
        share *= ((double)whole + fmin(part, 1)) / (double)(whole + 1);
    }
    return share;
}

/* Along the rows or the columns of a sharded buffer: some stretches of one length. */
typedef struct {
    double count, length;
} stretches;

static void repeat(stretches *s, double times, double step, double shard) {
    if (step <= shard || step <= s->length)
        s->length += (times - 1) * step;
    else
        s->count *= times;
}

static double shards_under(stretches s, double shard, double all) {
    return fmin(s.count * ceil(s.length / shard), ceil(all / shard));
}

/* Cores start in step, so their blocks may all lie in a few shards, whose links they then share. */
static double shards_in_use(const tw_map_work *work, const tw_schedule *schedule,
                            const tw_work_operand *operand, const tw_access_axis *axes) {
    const tw_buffer_layout *layout = &operand->layout;
    double columns = (double)layout->columns, height = (double)layout->shard_rows,
           width = (double)layout->shard_columns;
    stretches down = {1, 1}, across = {1, 1};
    for (int i = operand->dim_count - 1; i >= 0; i--) {
        int dim = operand->dims[i], loop = dim < work->loop_rank ? dim : work->axes[dim].position;
        double parts = (double)tw_ceil_div(work->axes[loop].extent, schedule->span[loop]);
        double stride = fabs((double)axes[i].stride);
        bool is_down = stride >= columns;
        stride /= is_down ? columns : 1;
        repeat(is_down ? &down : &across, (double)axes[i].extent, stride, is_down ? height : width);
        repeat(is_down ? &down : &across, parts,
               stride * ceil((double)work->axes[dim].extent / parts), is_down ? height : width);
    }
    return shards_under(down, height, (double)operand->elements / columns) *
           shards_under(across, width, columns);
}

static block_time time_block(const tw_map_work *work, const tw_schedule *schedule,
                             const tw_loops *loops, const tw_work_operand *operand) {
    const tw_chip *chip = work->chip;
    const tw_mesh *mesh = tw_mesh_of(chip);
    tw_buffer home = {.memory = operand->memory,
                      .dtype = operand->dtype,
                      .elements = operand->elements,
                      .layout = operand->layout};
    tw_access_axis axes[TW_MAX_AXES];
    tw_block_axes(work, schedule, operand, axes);
    tw_pages pages = tw_pages_of(&(tw_mesh_access){&home, 0, axes, operand->dim_count});
    double fullness = fullness_in_pages(work, schedule, loops, operand, &home, pages);
    if (is_own_shard(schedule, operand) || is_own_line(work, schedule, loops, operand))
        return (block_time){.moving = pages.bytes / tw_bytes_per_cycle(chip, TW_SCRATCHPAD),
                            .fullness = fullness};

    double group = (double)tw_multicast_size(work, schedule, operand),
           movers = (double)loops->cores / group;
    double link = chip->noc.bandwidth / chip->clock, alone = pages.bytes / link;
    double trip = tw_round_trip_cycles(chip, (tw_mesh_node){0, 0}, (tw_mesh_node){1, 1});
    block_time time = {.latency = trip};
    if (operand->memory == TW_DRAM) {
        time.memory = movers * pages.bytes / tw_bytes_per_cycle(chip, TW_DRAM);
        time.latency += (double)chip->dram.latency;
    }
    double shards =
        home.layout.shard_rows ? shards_in_use(work, schedule, operand, axes) : INFINITY;
    double crowded = alone * movers / fmin(crowded_links(work, schedule, operand, movers), shards);
    time.moving =
        fmax(fmax(tw_issue_cycles(chip, &home, pages), alone), fmax(time.memory, crowded));
    if (tw_blocks_in_turn(work, schedule, operand))
        time = (block_time){.moving = pages.bytes / tw_bytes_per_cycle(chip, TW_SCRATCHPAD)};
    time.fullness = fullness;
    if (group > 1) {
        time.signalling = trip + (double)mesh->multicast_cycles;
        time.sending = alone;
    }
    return time;
}

/* The engines that may each be the slowest. With a relay, different cores read a and b. */
enum { LOADER, STORER, RELAY, ENGINES };

typedef struct {
    double total[ENGINES],
        first[ENGINES];                /* in all, and for one block of each operand that it loads */
    double latency[TW_MOST_LOOPS + 1]; /* of the loader's fence at each level */
    double by_level[TW_MOST_LOOPS + 1]; /* the loader's time for one block of each operand there */
    double until_first;                 /* when the first operation can start */
    double first_memory, store, store_memory;
} traffic;

/* `scaled` shrinks with a ragged block, and `fixed` does not. */
static void add_load(traffic *all, int engine, const block_time *block, double scaled, double fixed,
                     double visits) {
    all->total[engine] += (scaled * block->fullness + fixed) * visits;
    all->first[engine] += scaled + fixed;
    all->until_first = fmax(all->until_first, all->first[engine]);
}

static void add_operand(const tw_map_work *work, const tw_schedule *schedule, const tw_loops *loops,
                        const tw_work_operand *operand, traffic *all, double *memory) {
    int level = tw_operand_ring(work, schedule, loops, operand).level;
    const block_time b = time_block(work, schedule, loops, operand);
    double visits = (double)loops->visits[level];
    *memory += b.memory * b.fullness * visits;
    if (operand->use > TW_USE_INPUT) {
        all->total[STORER] += (b.moving * b.fullness + b.latency) * visits;
        all->store += b.moving + b.latency;
        all->store_memory += b.memory;
        return;
    }
    all->first_memory += b.memory;
    double before = all->first[LOADER];
    if (tw_is_relayed(work, schedule, operand)) {
        add_load(all, schedule->split == TW_SPLIT_A ? LOADER : RELAY, &b, b.moving, b.latency,
                 visits);
        add_load(all, STORER, &b, b.sending, b.signalling, visits);
    } else if (b.sending > 0) {
        add_load(all, operand->use == TW_USE_A ? STORER : LOADER, &b, b.moving + b.sending,
                 b.latency + b.signalling, visits);
        if (operand->use == TW_USE_B)
            all->total[RELAY] += (b.sending * b.fullness + b.signalling) * visits;
    } else {
        add_load(all, LOADER, &b, b.moving, fmax(b.latency - all->latency[level], 0), visits);
        all->latency[level] = fmax(all->latency[level], b.latency);
    }
    all->by_level[level] += all->first[LOADER] - before;
    all->until_first = fmax(all->until_first, fmax(b.moving, all->first_memory) + b.latency +
                                                  b.sending + b.signalling);
}

/* With two slots, a full block loads during the ragged one of the innermost loop, and the other way
 * round. This is the time that adds to the longer of loading and computing. */
static double ragged_stalls(const tw_schedule *schedule, const tw_loops *loops, double loading,
                            double compute) {
    int inner = loops->loop_count - 1;
    if (inner < loops->shared_loops || schedule->input_slots != 2)
        return 0;
    int axis = loops->loops[inner];
    double blocks = (double)schedule->span[axis] / (double)schedule->block[axis];
    double part = blocks - (double)(loops->trips[axis] - 1);
    double longer = fmax(loading, compute), shorter = fmin(loading, compute);
    return fmax(shorter - part * longer, 0) / blocks * (1 - 1 / (double)loops->visits[inner]);
}

/* Blocks of outer loops load in turn with the others, and only the slots' steps can hide that. */
static double reload_stalls(const tw_loops *loops, const traffic *all, double hidden) {
    double stalls = 0, load = all->by_level[loops->loop_count];
    for (int level = loops->loop_count - 1; level > 0; level--) {
        load += all->by_level[level];
        if (all->by_level[level] > 0)
            stalls += (double)(loops->visits[level] - 1) *
                      fmin(fmax(load - hidden, 0), all->by_level[level]);
    }
    return stalls;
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
                        : fmax(compute + later_tiles * pause +
                                   reload_stalls(loops, &all, step * (schedule->input_slots - 1)),
                               loading + step + (pauses ? later_tiles * (all.store + step) : 0));
    steady += ragged_stalls(schedule, loops, fmax(all.total[LOADER], estimate.memory), compute);
    steady = fmax(steady, step + fmax(all.total[STORER] - all.first[STORER] - all.store,
                                      estimate.memory - all.first_memory - all.store_memory));
    estimate.ramps = all.until_first + all.store;
    double doublings = log2(1 + (double)loops->visits[loops->loop_count] / FEW_STEPS);
    estimate.cycles = (estimate.ramps + steady) * (1 + PER_DOUBLING * doublings);
    return estimate;
}
