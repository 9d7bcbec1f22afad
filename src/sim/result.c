#include "sim/result.h"

#include "sim/cost.h"

#include <math.h>

static void add(int64_t *sum, int64_t part) {
    *sum = tw_add_sat(*sum, part);
}

void tw_count_traffic(tw_tally *tally, tw_memory memory, tw_array_operand operand, bool writes,
                      int64_t bytes) {
    add(&tally->traffic[memory][operand][writes], bytes);
    if (memory == TW_DRAM)
        add(writes ? &tally->dram_write_bytes : &tally->dram_read_bytes, bytes);
    else if (memory <= TW_SCRATCHPAD)
        add(memory == TW_SHARED ? &tally->shared_bytes : &tally->scratchpad_bytes, bytes);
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
    add(&sum->sent_bytes, part->sent_bytes);
    for (tw_memory memory = 0; memory < TW_MEMORY_COUNT; memory++)
        for (tw_array_operand operand = 0; operand < TW_OPERAND_COUNT; operand++)
            for (int writes = 0; writes < 2; writes++)
                add(&sum->traffic[memory][operand][writes], part->traffic[memory][operand][writes]);
    sum->energy_joules += part->energy_joules;
}

tw_result tw_empty_result(tw_arena *arena, const tw_chip *chip) {
    return (tw_result){.arena = arena,
                       .chip = chip->name,
                       .clock = chip->clock,
                       .peak_macs =
                           tw_macs_per_cycle(chip, chip->matrix.input) * (double)chip->cores,
                       .peak_bytes = tw_home_row(chip)->bandwidth / chip->clock};
}

void tw_add_row(tw_arena *arena, tw_result_table *table, const tw_figure *cells, int count) {
    TW_PUSH(arena, table->rows, (tw_figures){TW_CLONE(arena, cells, count), count, count});
}

void tw_note_full_timeline(tw_result *result) {
    if (result->timeline.count < TW_MOST_ACTIVITIES)
        return;
    TW_PUSH(result->arena, result->notes,
            tw_format(result->arena, "the timeline stops after %d activities", TW_MOST_ACTIVITIES));
}

int64_t tw_mean_compute_cycles(const int64_t *computed_until, int64_t cores) {
    double sum = 0, computing = 0;
    for (int64_t core = 0; core < cores; core++) {
        sum += (double)computed_until[core];
        computing += computed_until[core] > 0;
    }
    return llround(sum / fmax(1, computing));
}
