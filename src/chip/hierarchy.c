#include "chip/hierarchy.h"

#include "chip/array.h"
#include "chip/family.h"

#include <math.h>

/* A bank gives one word a cycle, and smaller ones are not worth their decoders. */
enum { WORD_BYTES = 16, LEAST_BANK_BYTES = 2048 };

static const char *const size_keys[] = {"dram.size",    "shared.size",       "scratchpad.size",
                                        "weights.size", "accumulators.size", "registers.size"};
static const char *const operand_keys[] = {NULL,
                                           "shared.operands",
                                           "scratchpad.operands",
                                           "weights.operands",
                                           "accumulators.operands",
                                           "registers.operands"};

double tw_default_scratchpad_operands(const tw_chip *chip) {
    unsigned operands = 0;
    for (tw_array_operand operand = 0; operand < TW_OPERAND_COUNT; operand++)
        operands |= (unsigned)(tw_feeding_memory(chip, operand) == TW_SCRATCHPAD) << operand;
    return operands;
}

static bool shares_factors(const tw_chip *chip) {
    return tw_may_hold(chip, TW_SHARED, TW_OPERAND_A) || tw_may_hold(chip, TW_SHARED, TW_OPERAND_B);
}

double tw_default_shared_reads(const tw_chip *chip) {
    return shares_factors(chip) && chip->dram.type != TW_NO_DRAM ? TW_READS_THROUGH_SHARED
                                                                 : TW_READS_BY_MULTICAST;
}

static int64_t bytes_of(const tw_chip *chip, tw_array_operand operand, int64_t elements) {
    return tw_dtype_bytes(operand == TW_OPERAND_C ? chip->matrix.accumulate : chip->matrix.input,
                          elements);
}

/* In a cycle each array takes an edge of each factor and turns over an edge of sums, and each lane
 * loads and stores four bytes. */
static double wanted_of_buffer(const tw_chip *chip, tw_memory memory) {
    double edges = (double)chip->matrix.count, bytes = 0;
    int64_t side = tw_max(chip->matrix.rows, chip->matrix.cols);
    const double wanted[] = {
        edges * (double)bytes_of(chip, TW_OPERAND_A, side),
        edges * (double)bytes_of(chip, TW_OPERAND_B, side) * fmax(1, chip->matrix.load_rate),
        edges * (double)bytes_of(chip, TW_OPERAND_C, side) * 2, 8 * (double)chip->vector.lanes};
    for (tw_array_operand operand = 0; operand < TW_OPERAND_COUNT; operand++)
        bytes += tw_feeding_memory(chip, operand) == memory ? wanted[operand] : 0;
    /* Blocks also come and go while the arrays work on others. */
    return memory == TW_SCRATCHPAD ? bytes : 2 * bytes;
}

/* As many banks as the units want, if the memory is large enough to have them. */
static double banked(double wanted, int64_t size) {
    double banks = fmin(ceil(wanted / WORD_BYTES), floor((double)size / LEAST_BANK_BYTES));
    return WORD_BYTES * fmax(banks, 1);
}

double tw_default_bandwidth(const tw_chip *chip, int memory) {
    if (memory == TW_REGISTERS) /* each operand is read and written */
        return 2 * (double)(bytes_of(chip, TW_OPERAND_A, 2) + bytes_of(chip, TW_OPERAND_C, 1)) *
               chip->clock;
    if (memory != TW_SHARED)
        return banked(wanted_of_buffer(chip, memory), chip->memories[memory].size) * chip->clock;
    if (chip->dram.type != TW_NO_DRAM)
        return 4 * chip->dram.bandwidth;
    double edges = (double)(chip->cores * chip->matrix.count);
    return banked(edges * (double)bytes_of(chip, TW_OPERAND_B, chip->matrix.cols),
                  chip->shared.size) *
           chip->clock;
}

static tw_status check_way(const tw_chip *chip, tw_array_operand operand, const char **key,
                           tw_error *err) {
    const char *name = tw_array_operand_names[operand];
    *key = operand_keys[TW_SCRATCHPAD];
    if (!tw_may_hold(chip, tw_feeding_memory(chip, operand), operand))
        return tw_fail(err, TW_BAD_INPUT,
                       "operand '%s' has no way between the %s and the %s: no buffer of a core may "
                       "hold it",
                       name, tw_memory_names[tw_home_memory(chip)],
                       operand == TW_OPERAND_OTHER ? "vector unit" : "array");
    *key = operand_keys[TW_SHARED];
    if (chip->dram.type == TW_NO_DRAM && !tw_may_hold(chip, TW_SHARED, operand))
        return tw_fail(err, TW_BAD_INPUT, "operand '%s' has nowhere to lie, as there is no DRAM",
                       name);
    return TW_OK;
}

/* A buffer's least block is what one pass through an array takes: a tile of what stays in the
 * cells, and an edge of the rest. */
static int64_t least_bytes(const tw_chip *chip, tw_memory memory) {
    int64_t bytes = 0;
    for (tw_array_operand operand = 0; operand < TW_OPERAND_OTHER; operand++) {
        int64_t edge = operand == TW_OPERAND_A ? chip->matrix.rows : chip->matrix.cols;
        bool stays = operand == tw_stationary_operand(chip);
        if (tw_may_hold(chip, memory, operand))
            bytes += bytes_of(chip, operand,
                              memory == TW_REGISTERS ? 1
                              : stays                ? chip->matrix.rows * chip->matrix.cols
                                                     : edge);
    }
    return bytes;
}

static tw_status check_buffers(const tw_chip *chip, const char **key, tw_error *err) {
    for (tw_memory memory = TW_WEIGHTS; memory < TW_MEMORY_COUNT; memory++) {
        *key = size_keys[memory];
        if (chip->memories[memory].size < least_bytes(chip, memory))
            return tw_fail(err, TW_BAD_INPUT,
                           "%" PRId64 " B is too small for one block, which takes %" PRId64 " B",
                           chip->memories[memory].size, least_bytes(chip, memory));
    }
    *key = operand_keys[TW_REGISTERS];
    if (chip->registers.size && !tw_may_hold(chip, TW_REGISTERS, tw_stationary_operand(chip)))
        return tw_fail(err, TW_BAD_INPUT, "it lacks '%s', which matrix.dataflow keeps in the cells",
                       tw_array_operand_names[tw_stationary_operand(chip)]);
    *key = "matrix.dataflow";
    if (chip->matrix.dataflow == TW_DATAFLOW_RS && !chip->registers.size)
        return tw_fail(err, TW_BAD_INPUT,
                       "row-stationary cells keep rows of filters; state registers.size");
    return TW_OK;
}

tw_status tw_check_hierarchy(const tw_chip *chip, const char **key, tw_error *err) {
    *key = "dram.type";
    if (chip->dram.type == TW_NO_DRAM && (!chip->shared.size || chip->family->has_fixed_core))
        return tw_fail(err, TW_BAD_INPUT, "%s",
                       chip->family->has_fixed_core
                           ? "a chip of this family needs a DRAM"
                           : "a chip with no DRAM keeps its model in `shared`; state shared.size");
    if (chip->family->has_fixed_core)
        return TW_OK;
    *key = "dma.shared_reads";
    if (chip->dma.shared_reads == TW_READS_THROUGH_SHARED && !shares_factors(chip))
        return tw_fail(err, TW_BAD_INPUT, "the chip has no shared memory that may hold a or b");
    for (tw_array_operand operand = 0; operand < TW_OPERAND_COUNT; operand++)
        TW_TRY(check_way(chip, operand, key, err));
    return check_buffers(chip, key, err);
}
