#include "explore/explain/gap.h"

#include <math.h>

enum { ROOFLINE, IDLE, FILL, MORE_TRAFFIC, DRAM, VECTOR, LINK, WAIT };

static const char *const names[TW_GAP_PARTS][2] = {
    [ROOFLINE] = {"parts.roofline", "the roofline"},
    [IDLE] = {"parts.idle_cells", "idle rows, columns and cores"},
    [FILL] = {"parts.fill", "filling and draining the arrays"},
    [MORE_TRAFFIC] = {"parts.more_traffic", "re-reads and temporaries in DRAM"},
    [DRAM] = {"parts.dram", "DRAM below its peak, or beside no other work"},
    [VECTOR] = {"parts.vector", "vector work"},
    [LINK] = {"parts.link", "transfers on chip or between chips"},
    [WAIT] = {"parts.wait", "barriers and latencies"}};

static void take(int64_t *wanted, int64_t *from, int64_t most) {
    int64_t taken = tw_min(*wanted, tw_min(*from, most));
    *wanted -= taken;
    *from -= taken;
}

/* Each cycle has one cause. The roofline takes first the cycles in which the arrays could do no
 * better, then those of the bytes that must move, and then any. */
void tw_split_gap(const tw_result *result, const tw_tally *tally, int64_t least_bytes,
                  tw_figure parts[TW_GAP_PARTS]) {
    const int64_t *causes = tally->cycles_by_cause;
    double moved = (double)tally->dram_read_bytes + (double)tally->dram_write_bytes;
    double needed = moved > 0 ? fmin((double)least_bytes / moved, 1) : 1;
    int64_t cycles[TW_GAP_PARTS] = {[ROOFLINE] = tw_min(tally->bound_cycles, tally->cycles),
                                    [IDLE] = causes[TW_CAUSE_MATRIX],
                                    [FILL] = causes[TW_CAUSE_FILL],
                                    [DRAM] = llround(needed * (double)causes[TW_CAUSE_DRAM]),
                                    [VECTOR] = causes[TW_CAUSE_VECTOR],
                                    [LINK] = causes[TW_CAUSE_LINK],
                                    [WAIT] = causes[TW_CAUSE_WAIT]};
    cycles[MORE_TRAFFIC] = causes[TW_CAUSE_DRAM] - cycles[DRAM];
    int64_t left = cycles[ROOFLINE];
    double at_peak = result->peak_macs > 0 ? (double)tally->macs / result->peak_macs : 0;
    take(&left, &cycles[IDLE], (int64_t)fmin(ceil(at_peak), 0x1p62));
    const int order[] = {DRAM, IDLE, VECTOR, MORE_TRAFFIC, FILL, LINK, WAIT};
    for (int i = 0; i < TW_LENGTH(order); i++)
        take(&left, &cycles[order[i]], INT64_MAX);
    int64_t explained = 0;
    for (int i = 0; i < TW_GAP_PARTS; i++)
        explained += cycles[i];
    cycles[WAIT] += tally->cycles - explained; /* a cause that a target has added */
    for (int i = 0; i < TW_GAP_PARTS; i++)
        parts[i] = tw_figure_integer(names[i][0], names[i][1], "cycles", cycles[i]);
}
