#include "chip/families/vtpu.h"

static const char *const revisions[] = {"wide", "base", NULL};
static const char *const arithmetics[] = {"auto", "executor", "rtl", NULL};

#define OWN(member, of_kind) TW_DETAILS_KEY(#member, of_kind, tw_vtpu_details, member)

static const tw_chip_key keys[] = {
    {TW_CHIP_KEY(cores, INTEGER), TW_WITHIN(1, TW_VTPU_CORES), .fallback = "2"},
    {TW_CHIP_KEY(matrix.count, INTEGER), TW_WITHIN(1, TW_VTPU_MXUS), .fallback = "4"},
    {TW_CHIP_KEY(matrix.rows, INTEGER), TW_WITHIN(TW_VTPU_TILE, TW_VTPU_TILE), .fallback = "16"},
    {TW_CHIP_KEY(matrix.cols, INTEGER), TW_WITHIN(TW_VTPU_TILE, TW_VTPU_TILE), .fallback = "16"},
    {TW_CHIP_KEY(vector.lanes, INTEGER), TW_WITHIN(1, 1), .fallback = "1"},
    {TW_CHIP_KEY(vector.alus, INTEGER), TW_WITHIN(1, 1), .fallback = "1"},
    {TW_CHIP_KEY(scratchpad.size, SIZE), TW_WITHIN(1024, 0x1p28), .fallback = "256 KiB"},
    {TW_CHIP_KEY(shared.size, SIZE), TW_WITHIN(0, 0x1p32), .fallback = "512 KiB"},
    {TW_CHIP_KEY(dram.size, SIZE), TW_WITHIN(1024, 0x1p32), .fallback = "16 MiB"},
    {TW_CHIP_KEY(dram.bandwidth, BANDWIDTH), TW_WITHIN(1e6, 1e21), .fallback = "2 B/cycle"},
    {OWN(revision, CHOICE), .choices = revisions, .fallback = "wide"},
    {OWN(arithmetic, CHOICE), .choices = arithmetics, .fallback = "auto"},
    {OWN(program.words, INTEGER), TW_WITHIN(4, 0x1p26), .fallback = "1024"},
    {OWN(program.load_cycles, DELAY), TW_WITHIN(0, 1e6), .fallback = "1"},
    {OWN(feed.size, SIZE), TW_WITHIN(0, 0x1p28), .fallback = "1 KiB"},
    {OWN(cycles.issue, DELAY), TW_WITHIN(1, 1e4), .fallback = "3"},
    {OWN(cycles.control, DELAY), TW_WITHIN(1, 1e4), .fallback = "2"},
    {OWN(cycles.access, DELAY), TW_WITHIN(1, 1e4), .fallback = "3"},
    {OWN(cycles.dma_word, DELAY), TW_WITHIN(1, 1e4), .fallback = "6"},
};

static const char *const lacks[] = {"stage_cycles",
                                    "matrix.dataflow",
                                    "matrix.load_rate",
                                    "matrix.efficiency",
                                    "vendor",
                                    "matrix.double_buffered",
                                    "matrix.packing",
                                    "matrix.sparsity",
                                    "vector",
                                    "scratchpad.bandwidth",
                                    "shared.bandwidth",
                                    "shared.latency",
                                    "dram.efficiency",
                                    "dram.latency",
                                    "dram.channels",
                                    "dram.burst",
                                    "dram.shortest_run",
                                    "dram.partitions",
                                    "dram.placement",
                                    "dram.remote_bandwidth",
                                    "dram.remote_latency",
                                    "dma",
                                    "noc",
                                    "link",
                                    NULL};

static tw_status finish(tw_arena *arena, tw_chip *chip, const char **key, tw_error *err) {
    (void)arena;
    *key = chip->matrix.input != TW_BF16 ? "matrix.input" : "matrix.accumulate";
    if (chip->matrix.input != TW_BF16 || chip->matrix.accumulate != TW_F32)
        return tw_fail(err, TW_BAD_INPUT, "a vTPU multiplies floats in bf16 and sums them in f32");
    chip->matrix.packing = 1;
    chip->matrix.sparsity = (tw_ratio){1, 1};
    return TW_OK;
}

const tw_chip_family tw_family_vtpu = {.name = "vtpu",
                                       .details_size = sizeof(tw_vtpu_details),
                                       .keys = keys,
                                       .key_count = TW_LENGTH(keys),
                                       .lacks = lacks,
                                       .finish = finish,
                                       .has_fixed_core = true};
