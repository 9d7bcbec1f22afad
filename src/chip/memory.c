#include "chip/chip.h"

const char *const tw_memory_names[] = {"dram",         "shared",    "scratchpad", "weights",
                                       "accumulators", "registers", NULL};
const char *const tw_array_operand_names[] = {"a", "b", "c", "other", NULL};

int64_t tw_memory_bytes(const tw_chip *chip, tw_memory memory) {
    int64_t cells = chip->matrix.count * chip->matrix.rows * chip->matrix.cols;
    if (memory < tw_home_memory(chip))
        return 0;
    return tw_mul_sat(chip->memories[memory].size, memory == TW_REGISTERS ? cells : 1);
}

bool tw_may_hold(const tw_chip *chip, tw_memory memory, tw_array_operand operand) {
    const tw_chip_memory *row = &chip->memories[memory];
    return row->size > 0 && (!row->operands || row->operands >> operand & 1);
}

tw_memory tw_feeding_memory(const tw_chip *chip, tw_array_operand operand) {
    tw_memory memory = TW_ACCUMULATORS;
    while (memory > TW_SCRATCHPAD && !tw_may_hold(chip, memory, operand))
        memory--;
    return memory;
}

tw_memory tw_home_memory(const tw_chip *chip) {
    return chip->dram.type == TW_NO_DRAM ? TW_SHARED : TW_DRAM;
}
