/* What a simulation found. Every target fills one of these, and every report reads one. */
#ifndef TW_SIM_RESULT_H
#define TW_SIM_RESULT_H

#include "chip/chip.h"

#define TW_MOST_ACTIVITIES 500000 /* in a timeline */

/* Every cycle has exactly one. */
typedef enum {
    TW_CAUSE_MATRIX,
    TW_CAUSE_VECTOR,
    TW_CAUSE_DRAM,
    TW_CAUSE_LINK, /* any other transfer: on chip, between chips, or to the host */
    TW_CAUSE_FILL, /* an array fills, drains or waits for weights */
    TW_CAUSE_WAIT, /* launches, barriers and latencies */
    TW_CAUSE_COUNT
} tw_cause;

typedef struct {
    int64_t cycles;
    int64_t cycles_by_cause[TW_CAUSE_COUNT]; /* these sum to `cycles` */
    int64_t bound_cycles;                    /* the roofline */
    int64_t macs;                            /* the model's own */
    int64_t array_operations;                /* products done, in the array's own type */
    int64_t vector_operations;               /* one function of one element */
    int64_t dram_read_bytes, dram_write_bytes;
    int64_t shared_bytes, scratchpad_bytes, link_bytes; /* read and written */
    /* Bytes read, then written. The four totals above are sums of these. */
    int64_t traffic[TW_MEMORY_COUNT][TW_OPERAND_COUNT][2];
    int64_t sent_bytes; /* those of the link bytes that go to other chips */
    double energy_joules;
} tw_tally;

/* Adds to `traffic` and to its totals. */
void tw_count_traffic(tw_tally *tally, tw_memory memory, tw_array_operand operand, bool writes,
                      int64_t bytes);

/* Saturates. */
void tw_tally_add(tw_tally *sum, const tw_tally *part);

typedef struct {
    const char *name, *kind;
    tw_tally tally;
    int cores;
    bool on_host;
    int64_t scratchpad_in_use; /* bytes, on one core */
} tw_layer_result;

/* A figure or a table that only some targets or models have. */
typedef struct {
    const char *key;   /* in JSON; a dot nests it: "instructions.movin" */
    const char *label; /* in the table for people; NULL keeps it out */
    const char *unit;  /* "cycles", "B", "s", "J", "%", ...; "" for a plain count */
    enum { TW_FIGURE_INTEGER, TW_FIGURE_REAL, TW_FIGURE_TEXT } kind;
    int64_t integer;
    double real;
    const char *text;
} tw_figure;

typedef TW_LIST(tw_figure) tw_figures;

typedef struct {
    const char *key, *title;
    TW_LIST(tw_figures) rows; /* each with the same keys */
} tw_result_table;

/* One engine's work for a time. Where timing jumped, one stands for the whole stretch. */
typedef struct {
    int track, layer;
    int64_t start, cycles;
    double busy; /* the share of it in which the engine worked */
    const char *label;
} tw_activity;

typedef struct {
    tw_arena *arena;
    const char *model, *chip;
    int64_t chips;                /* that the counts and peaks are over; 0 stands for 1 */
    double clock;                 /* Hz */
    double peak_macs, peak_bytes; /* of the whole chip and its DRAM, per cycle */
    tw_tally total;
    int64_t compute_cycles; /* launch to last compute, mean over the cores used */
    TW_LIST(tw_layer_result) layers;
    tw_figures figures;
    TW_LIST(tw_result_table) tables;
    tw_strings notes;  /* whatever was assumed, estimated or left out */
    tw_strings tracks; /* "core 0 matrix"; filled, with the timeline, only on request */
    TW_LIST(tw_activity) timeline;
} tw_result;

/* With the chip's name, clock and peaks. */
tw_result tw_empty_result(tw_arena *arena, const tw_chip *chip);

/* Copies the cells. */
void tw_add_row(tw_arena *arena, tw_result_table *table, const tw_figure *cells, int count);

/* Adds a note if the timeline has reached its limit. */
void tw_note_full_timeline(tw_result *result);

/* The mean of those above 0, which are of the cores that computed. */
int64_t tw_mean_compute_cycles(const int64_t *computed_until, int64_t cores);

#endif
