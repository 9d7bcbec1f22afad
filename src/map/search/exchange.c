/* Cores and blocks for a stage that sends pieces round a ring of chips. Small blocks reach the link
 * sooner; many bytes under way hide its latency. */
#include "map/group/exchange.h"

#include "chip/topology.h"

/* Of the three rings of a core. */
enum { SLOTS = 3 * TW_EXCHANGE_DEPTH, LEAST_BYTES = 2048, MOST_CORES = 32 };

static int64_t laps_of(const tw_exchange *exchange) {
    return exchange->kind == TW_ALL_REDUCE ? 2 : exchange->kind != TW_SHARD;
}

static tw_candidate candidate_of(const tw_map_work *work, int64_t cores, int64_t most_elements) {
    int64_t rows = work->axes[TW_PIECE_ROWS].extent, columns = work->axes[TW_PIECE_COLUMNS].extent;
    int64_t share = tw_ceil_div(rows * columns, cores * TW_EXCHANGE_DEPTH);
    int64_t size = tw_dtype_bytes(tw_wire_dtype(work), 1);
    int64_t elements = tw_min(most_elements, tw_max(share, LEAST_BYTES / size));
    int axis = rows > 1 && columns <= elements ? TW_PIECE_ROWS : TW_PIECE_COLUMNS;
    tw_candidate result = {.schedule = {.span = {rows, columns}, .block = {1, columns}}};
    int64_t *span = &result.schedule.span[axis], *block = &result.schedule.block[axis];
    *block = tw_min(*span, axis == TW_PIECE_ROWS ? elements / columns : elements);
    *span = tw_max(tw_ceil_div(*span, cores), *block);
    *block = tw_ceil_div(*span, tw_ceil_div(*span, *block));
    result.cores = tw_ceil_div(work->axes[axis].extent, *span);
    int64_t slot = result.schedule.block[TW_PIECE_ROWS] * result.schedule.block[TW_PIECE_COLUMNS];
    result.estimate.bytes = SLOTS * tw_round_up(slot, TW_WIRE_GRANULE) * size;
    return result;
}

/* Only a lower bound, which is the same for all: the simulator chooses. */
static void estimate(tw_arena *arena, const tw_map_work *work, tw_estimate *result) {
    const tw_chip *chip = work->chip;
    const tw_exchange *exchange = &work->exchange;
    tw_ring_load load = tw_load_of_ring(arena, chip, exchange->chips, exchange->ring);
    double steps = (double)(laps_of(exchange) * (exchange->ring.size - 1));
    double piece =
        (double)tw_dtype_bytes(tw_wire_dtype(work), tw_axes_volume(work->axes, work->rank, ~0U));
    double sending =
        piece * (double)load.sharers * chip->clock / (chip->link.bandwidth * chip->link_efficiency);
    for (int i = 0; i < work->operand_count; i++)
        if (work->operands[i].memory == TW_DRAM)
            result->memory += piece / tw_bytes_per_cycle(chip, TW_DRAM);
    result->cycles = result->memory + steps * fmax(sending, load.hops * (double)chip->link.latency);
    result->cycles += (double)chip->dram.latency;
}

tw_findings tw_search_exchange(tw_arena *arena, const tw_map_work *work, tw_allowance allowance) {
    int64_t size = tw_dtype_bytes(tw_wire_dtype(work), 1);
    tw_findings found = {.least_bytes = SLOTS * size * TW_WIRE_GRANULE};
    if (allowance.room < found.least_bytes)
        return found;
    int64_t most = allowance.room / found.least_bytes * TW_WIRE_GRANULE;
    for (int64_t cores = tw_min(allowance.cores, MOST_CORES);; cores = tw_max(cores / 4, 1)) {
        for (int64_t elements = most; elements >= tw_max(most / 16, 1); elements /= 4) {
            tw_candidate next = candidate_of(work, cores, elements);
            const tw_candidate *last = found.candidates.count ? &TW_LAST(found.candidates) : NULL;
            if (last && last->cores == next.cores && last->estimate.bytes == next.estimate.bytes)
                continue;
            estimate(arena, work, &next.estimate);
            TW_PUSH(arena, found.candidates, next);
        }
        if (cores == 1)
            return found;
    }
}
