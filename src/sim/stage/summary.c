#include "sim/stage/summary.h"

#include "sim/stage/links.h"

#include <math.h>

static tw_ticks own_end(const tw_core_state *core) {
    return tw_core_end(core) + core->skipped;
}

static const tw_core_state *last_core(const tw_stage_run *run) {
    const tw_core_state *last = run->cores;
    for (const tw_core_state *core = run->cores + 1; core < run->cores + run->core_count; core++)
        last = own_end(core) > own_end(last) ? core : last;
    return last;
}

int64_t tw_stage_cycles(const tw_stage_run *run) {
    tw_ticks end = tw_max(tw_max(run->events.now, run->given_up_at), own_end(last_core(run)));
    return run->decoded->chip->stage_cycles + tw_cycles_of(end);
}

/* Time in which several units work goes to the one that works longest in the whole stage: it is the
 * one that the others hide behind. */
static void ticks_by_cause(const int64_t *totals, double *ticks) {
    const int64_t *by_units = &totals[TW_TOTAL_BY_UNITS];
    double busy[TW_UNITS] = {0};
    for (int units = 1; units < 1 << TW_UNITS; units++)
        for (int unit = 0; unit < TW_UNITS; unit++)
            busy[unit] += units >> unit & 1 ? (double)by_units[units] : 0;
    for (int units = 1; units < 1 << TW_UNITS; units++) {
        int busiest = __builtin_ctz((unsigned)units);
        for (int unit = busiest; unit < TW_UNITS; unit++)
            busiest = units >> unit & 1 && busy[unit] > busy[busiest] ? unit : busiest;
        ticks[busiest] += (double)by_units[units];
    }
    double stalled = ticks[TW_CAUSE_MATRIX] * fmin(1, (double)totals[TW_COUNT_STALLED_TICKS] /
                                                          fmax(1, busy[TW_UNIT_MATRIX]));
    ticks[TW_CAUSE_MATRIX] -= stalled;
    ticks[TW_CAUSE_FILL] = stalled + (double)totals[TW_TOTAL_DRAINING];
    ticks[TW_CAUSE_WAIT] = (double)by_units[0];
}

/* The causes are those of the core that finishes last. */
static void share_cycles(const tw_stage_run *run, tw_tally *tally) {
    tw_core_state core = *last_core(run);
    tw_account(&core, tw_max(core.accounted, tw_core_end(&core)));
    double ticks[TW_CAUSE_COUNT] = {0}, all = 0, so_far = 0;
    ticks_by_cause(core.totals, ticks);
    for (tw_cause cause = 0; cause < TW_CAUSE_COUNT; cause++)
        all += ticks[cause];
    int64_t cycles = tally->cycles - run->decoded->chip->stage_cycles, shared = 0;
    for (tw_cause cause = 0; cause < TW_CAUSE_WAIT; cause++) {
        so_far += ticks[cause];
        int64_t reached = tw_min(cycles, llround(so_far / fmax(1, all) * (double)cycles));
        tally->cycles_by_cause[cause] = reached - shared;
        shared = reached;
    }
    tally->cycles_by_cause[TW_CAUSE_WAIT] = tally->cycles - shared;
}

static int64_t count_of(const tw_stage_run *run, tw_count count) {
    int64_t sum = 0;
    for (const tw_core_state *core = run->cores; core < run->cores + run->core_count; core++)
        sum = tw_add_sat(sum, tw_mul_sat(core->totals[count], core->copies));
    return sum;
}

tw_stage_summary tw_summarise_stage(tw_arena *arena, const tw_stage_run *run) {
    tw_stage_summary summary = {
        .tally = {.cycles = tw_stage_cycles(run),
                  .array_operations = count_of(run, TW_COUNT_ARRAY_OPERATIONS),
                  .vector_operations = count_of(run, TW_COUNT_VECTOR_OPERATIONS),
                  .sent_bytes = count_of(run, TW_COUNT_SENT),
                  .link_bytes = count_of(run, TW_COUNT_LINK)},
        .computed_until = TW_NEW(arena, int64_t, run->decoded->cores),
        .link_bytes = run->decoded->mesh ? tw_link_bytes(arena, run) : NULL};
    share_cycles(run, &summary.tally);
    for (tw_memory memory = 0; memory < TW_MEMORY_COUNT; memory++)
        for (tw_array_operand operand = 0; operand < TW_OPERAND_COUNT; operand++)
            for (int writes = 0; writes < 2; writes++)
                tw_count_traffic(&summary.tally, memory, operand, writes,
                                 count_of(run, tw_traffic_count(memory, operand, writes)));
    for (int core = 0; core < run->decoded->cores; core++) {
        const tw_core_state *state = &run->cores[run->representatives[core]];
        tw_ticks drained_at =
            tw_max(state->drained_at[TW_UNIT_MATRIX], state->drained_at[TW_UNIT_VECTOR]);
        summary.computed_until[core] = drained_at ? tw_cycles_of(drained_at + state->skipped) : 0;
    }
    return summary;
}
