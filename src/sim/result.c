#include "sim/result.h"

#include "base/integer.h"

static void add(int64_t *sum, int64_t part) {
    *sum = tw_add_sat(*sum, part);
}

void tw_tally_add(tw_tally *sum, const tw_tally *part) {
    add(&sum->cycles, part->cycles);
    for (int cause = 0; cause < TW_CAUSE_COUNT; cause++)
        add(&sum->cycles_by_cause[cause], part->cycles_by_cause[cause]);
    add(&sum->bound_cycles, part->bound_cycles);
    add(&sum->macs, part->macs);
    add(&sum->array_operations, part->array_operations);
    add(&sum->vector_operations, part->vector_operations);
    add(&sum->dram_read_bytes, part->dram_read_bytes);
    add(&sum->dram_write_bytes, part->dram_write_bytes);
    add(&sum->shared_bytes, part->shared_bytes);
    add(&sum->scratchpad_bytes, part->scratchpad_bytes);
    add(&sum->link_bytes, part->link_bytes);
    sum->energy_joules += part->energy_joules;
}
