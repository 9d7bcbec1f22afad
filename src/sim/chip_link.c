#include "sim/chip_link.h"

#include "sim/routes.h"

#include <math.h>

static int resource_of(const tw_chip *chip) {
    return tw_mesh_of(chip) ? tw_mesh_resources(tw_mesh_of(chip)) : tw_memory_resources(chip);
}

void tw_add_chip_link(tw_fairness *fairness, const tw_chip *chip) {
    tw_set_capacities(fairness, resource_of(chip), 1,
                      chip->link.bandwidth * chip->link_efficiency / chip->clock, 1);
}

tw_transfer_plan tw_plan_send(tw_arena *arena, const tw_chip *chip, tw_ring_load load,
                              int64_t bytes) {
    double size = fmax(1, (double)bytes * (double)load.sharers);
    double rate = tw_mesh_of(chip) ? chip->noc.bandwidth / chip->clock
                                   : fmin(chip->dma.bandwidth / chip->clock,
                                          tw_bytes_per_cycle(chip, TW_SCRATCHPAD));
    double least_cycles = fmax((double)chip->dma.issue_cycles, (double)bytes / rate);
    tw_load link = {resource_of(chip), 1};
    return (tw_transfer_plan){
        .flow = {.remaining = size,
                 .most_rate = size / fmax(1, least_cycles * TW_TICKS_PER_CYCLE),
                 .loads = TW_CLONE(arena, &link, 1),
                 .load_count = 1,
                 .copies = 1},
        .link_bytes = (int64_t)fmin((double)bytes * load.hops, 0x1p62)};
}
