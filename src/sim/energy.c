#include "sim/energy.h"

#include "chip/technology.h"

/* The memories go outwards, and end with the DRAM. */
enum { MATRIX, VECTOR, DRAM = VECTOR + TW_MEMORY_COUNT, LINK, CHIP_LINK, FIXED, PARTS };

typedef struct {
    const char *name, *key, *event;
    double events, joules_each;
} part;

typedef struct {
    part parts[PARTS];
} bill;

static double bytes_in(const tw_tally *t, tw_memory memory) {
    const double totals[] = {(double)t->dram_read_bytes + (double)t->dram_write_bytes,
                             (double)t->shared_bytes, (double)t->scratchpad_bytes};
    double bytes = 0;
    for (tw_array_operand operand = 0; operand < TW_OPERAND_COUNT; operand++)
        bytes += (double)t->traffic[memory][operand][0] + (double)t->traffic[memory][operand][1];
    return memory <= TW_SCRATCHPAD ? totals[memory] : bytes;
}

static bill bill_for(const tw_chip *chip, const tw_tally *t) {
    static const char *const memory_keys[] = {"energy.dram_byte",         "energy.shared_byte",
                                              "energy.scratchpad_byte",   "energy.weights_byte",
                                              "energy.accumulators_byte", "energy.registers_byte"};
    bool by_area = !tw_chip_states(chip, "energy.fixed_power");
    bill b = {{
        [MATRIX] = {"matrix", "energy.mac", "MAC", (double)t->array_operations, chip->energy.mac},
        [VECTOR] = {"vector", "energy.vector_operation", "operation", (double)t->vector_operations,
                    chip->energy.vector_operation},
        [LINK] = {"link", "energy.link_byte", "byte", (double)(t->link_bytes - t->sent_bytes),
                  chip->energy.link_byte},
        [CHIP_LINK] = {"chip link", "energy.chip_link_byte", "byte", (double)t->sent_bytes,
                       chip->energy.chip_link_byte},
        [FIXED] = {"fixed", by_area ? "energy.fixed_power_density" : "energy.fixed_power", "cycle",
                   (double)t->cycles, chip->energy.fixed_power / chip->clock},
    }};
    for (tw_memory memory = 0; memory < TW_MEMORY_COUNT; memory++)
        b.parts[DRAM - memory] = (part){tw_memory_names[memory], memory_keys[memory], "byte",
                                        bytes_in(t, memory), chip->memories[memory].byte_energy};
    return b;
}

static double joules_of(const tw_chip *chip, const tw_tally *tally, int parts) {
    bill b = bill_for(chip, tally);
    double joules = 0;
    for (const part *p = b.parts; p < b.parts + parts; p++)
        joules += p->events * p->joules_each;
    return joules;
}

double tw_work_energy(const tw_chip *chip, const tw_tally *tally) {
    return joules_of(chip, tally, FIXED);
}

static void set_energy(const tw_chip *chip, tw_tally *tally) {
    tally->energy_joules = joules_of(chip, tally, PARTS);
}

static tw_figure real(const char *key, const char *label, const char *unit, double value) {
    return (tw_figure){key, label, unit, TW_FIGURE_REAL, .real = value};
}

static tw_figure text(const char *key, const char *label, const char *value) {
    return (tw_figure){key, label, "", TW_FIGURE_TEXT, .text = value};
}

static const char *basis_of(const tw_chip *chip, const char *key) {
    return tw_chip_states(chip, key)   ? "chip file"
           : tw_is_estimate(chip, key) ? "estimate"
                                       : "published";
}

static void add_table(tw_result *result, const tw_chip *chip) {
    tw_result_table table = {.key = "energy_by_part", .title = "Energy"};
    bill b = bill_for(chip, &result->total);
    for (const part *p = b.parts; p < b.parts + PARTS; p++) {
        if (p->events == 0)
            continue;
        tw_figure cells[] = {text("part", "part", p->name),
                             real("joules", "energy", "J", p->events * p->joules_each),
                             real("events", NULL, "", p->events),
                             real("joules_each", "cost", "J", p->joules_each),
                             text("event", "per", p->event),
                             text("basis", "basis", basis_of(chip, p->key))};
        tw_add_row(result->arena, &table, cells, TW_LENGTH(cells));
    }
    if (table.rows.count)
        TW_PUSH(result->arena, result->tables, table);
}

static tw_figure byte_count(const char *key, const char *label, int64_t bytes) {
    return (tw_figure){key, label, "B", TW_FIGURE_INTEGER, .integer = bytes};
}

static void add_traffic_table(tw_result *result) {
    tw_result_table table = {.key = "traffic", .title = "Traffic"};
    for (tw_memory memory = 0; memory < TW_MEMORY_COUNT; memory++)
        for (tw_array_operand operand = 0; operand < TW_OPERAND_COUNT; operand++) {
            const int64_t *bytes = result->total.traffic[memory][operand];
            tw_figure cells[] = {text("memory", "memory", tw_memory_names[memory]),
                                 text("operand", "operand", tw_array_operand_names[operand]),
                                 byte_count("read_bytes", "read", bytes[0]),
                                 byte_count("write_bytes", "written", bytes[1])};
            if (bytes[0] || bytes[1])
                tw_add_row(result->arena, &table, cells, TW_LENGTH(cells));
        }
    if (table.rows.count)
        TW_PUSH(result->arena, result->tables, table);
}

/* One chip with the fixed power and the area of `count` of them. */
static tw_chip side_by_side(tw_chip chip, double count) {
    chip.energy.fixed_power *= count;
    chip.area.mac *= count;
    chip.area.vector_alu *= count;
    chip.area.sram_byte *= count;
    chip.area.register_byte *= count;
    chip.area.port_byte *= count;
    chip.area.dram_interface *= count;
    chip.area.link *= count;
    chip.area.other *= count;
    return chip;
}

void tw_add_energy(tw_result *result, const tw_chip *one) {
    const tw_chip all = side_by_side(*one, (double)tw_max(result->chips, 1)), *chip = &all;
    for (int i = 0; i < result->layers.count; i++)
        set_energy(chip, &result->layers.items[i].tally);
    set_energy(chip, &result->total);
    add_traffic_table(result);
    add_table(result, chip);
    double seconds = (double)result->total.cycles / chip->clock;
    tw_area area = tw_chip_area(chip);
    const char *area_label = tw_is_estimate(chip, "area.other") ? "area (estimate)" : "area";
    const tw_figure figures[] = {
        real("power_watts", "power", "W", seconds > 0 ? result->total.energy_joules / seconds : 0),
        real("area_mm2", area_label, "mm2", area.total),
        real("area_mm2_by_part.matrix", NULL, "mm2", area.matrix),
        real("area_mm2_by_part.vector", NULL, "mm2", area.vector),
        real("area_mm2_by_part.scratchpad", NULL, "mm2", area.memories[TW_SCRATCHPAD]),
        real("area_mm2_by_part.shared", NULL, "mm2", area.memories[TW_SHARED]),
        real("area_mm2_by_part.interfaces", NULL, "mm2", area.interfaces),
        real("area_mm2_by_part.other", NULL, "mm2", area.other),
    };
    for (int i = 0; i < TW_LENGTH(figures); i++)
        TW_PUSH(result->arena, result->figures, figures[i]);
    for (tw_memory memory = TW_WEIGHTS; memory < TW_MEMORY_COUNT; memory++) {
        const char *key = tw_format(result->arena, "area_mm2_by_part.%s", tw_memory_names[memory]);
        if (chip->memories[memory].size)
            TW_PUSH(result->arena, result->figures, real(key, NULL, "mm2", area.memories[memory]));
    }
}
