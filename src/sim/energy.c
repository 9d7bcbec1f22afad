#include "sim/energy.h"

#include "chip/technology.h"

enum { MATRIX, VECTOR, SCRATCHPAD, SHARED, LINK, DRAM, FIXED, PARTS };

typedef struct {
    const char *name, *key, *event;
    double events, joules_each;
} part;

typedef struct {
    part parts[PARTS];
} bill;

static bill bill_for(const tw_chip *chip, const tw_tally *t) {
    double dram_bytes = (double)t->dram_read_bytes + (double)t->dram_write_bytes;
    bool by_area = !tw_chip_states(chip, "energy.fixed_power");
    return (bill){{
        [MATRIX] = {"matrix", "energy.mac", "MAC", (double)t->array_operations, chip->energy.mac},
        [VECTOR] = {"vector", "energy.vector_operation", "operation", (double)t->vector_operations,
                    chip->energy.vector_operation},
        [SCRATCHPAD] = {"scratchpad", "energy.scratchpad_byte", "byte", (double)t->scratchpad_bytes,
                        chip->scratchpad.byte_energy},
        [SHARED] = {"shared", "energy.shared_byte", "byte", (double)t->shared_bytes,
                    chip->shared.byte_energy},
        [LINK] = {"link", "energy.link_byte", "byte", (double)t->link_bytes,
                  chip->energy.link_byte},
        [DRAM] = {"dram", "energy.dram_byte", "byte", dram_bytes, chip->dram.byte_energy},
        [FIXED] = {"fixed", by_area ? "energy.fixed_power_density" : "energy.fixed_power", "cycle",
                   (double)t->cycles, chip->energy.fixed_power / chip->clock},
    }};
}

static void set_energy(const tw_chip *chip, tw_tally *tally) {
    bill b = bill_for(chip, tally);
    tally->energy_joules = 0;
    for (const part *p = b.parts; p < b.parts + PARTS; p++)
        tally->energy_joules += p->events * p->joules_each;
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

/* One chip with the fixed power and the area of `count` of them. */
static tw_chip side_by_side(tw_chip chip, double count) {
    chip.energy.fixed_power *= count;
    chip.area.mac *= count;
    chip.area.vector_alu *= count;
    chip.area.sram_byte *= count;
    chip.area.other *= count;
    return chip;
}

void tw_add_energy(tw_result *result, const tw_chip *one) {
    const tw_chip all = side_by_side(*one, (double)tw_max(result->chips, 1)), *chip = &all;
    for (int i = 0; i < result->layers.count; i++)
        set_energy(chip, &result->layers.items[i].tally);
    set_energy(chip, &result->total);
    add_table(result, chip);
    double seconds = (double)result->total.cycles / chip->clock;
    tw_area area = tw_chip_area(chip);
    const char *area_label = tw_is_estimate(chip, "area.other") ? "area (estimate)" : "area";
    const tw_figure figures[] = {
        real("power_watts", "power", "W", seconds > 0 ? result->total.energy_joules / seconds : 0),
        real("area_mm2", area_label, "mm2", area.total),
        real("area_mm2_by_part.matrix", NULL, "mm2", area.matrix),
        real("area_mm2_by_part.vector", NULL, "mm2", area.vector),
        real("area_mm2_by_part.scratchpad", NULL, "mm2", area.scratchpad),
        real("area_mm2_by_part.shared", NULL, "mm2", area.shared),
        real("area_mm2_by_part.other", NULL, "mm2", area.other),
    };
    for (int i = 0; i < TW_LENGTH(figures); i++)
        TW_PUSH(result->arena, result->figures, figures[i]);
}
