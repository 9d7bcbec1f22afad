/* The NoC can multicast a value, but not an increment. A sender may multicast its running total if
 * it alone signals its receivers, and has no other use for its own copy of the semaphore. */
#include "targets/tensix/metalium/plan.h"

typedef struct {
    const tw_core_range *signal; /* the statement that signals this core */
    int sender;
    bool sends, is_in_use;
} semaphore;

static bool note_signal(const tw_stage *stage, const tw_statement *statement, const int64_t *values,
                        semaphore *cores) {
    const tw_core_range *to = statement->sync.receivers;
    if (!to || tw_reads_loop(to->x0) || tw_reads_loop(to->y0) || tw_reads_loop(to->x1) ||
        tw_reads_loop(to->y1))
        return false;
    int sender = (int)values[TW_VAR_CORE];
    cores[sender].sends = true;
    tw_core_box box = tw_receivers_at(to, values);
    for (int64_t y = box.y0; y <= box.y1; y++)
        for (int64_t x = box.x0; x <= box.x1; x++) {
            semaphore *each = &cores[y * stage->grid_x + x];
            if (each->signal && (each->signal != to || each->sender != sender))
                return false;
            each->signal = to;
            each->sender = sender;
            each->is_in_use |= each != &cores[sender];
        }
    return true;
}

static bool is_announced(const tw_stage_plan *plan, const tw_flat_body *flat, int counter) {
    int count = tw_stage_cores(&plan->stage);
    semaphore *cores = TW_NEW(plan->arena, semaphore, count);
    unsigned streams = 0;
    for (int core = 0; core < count; core++) {
        tw_cursor at;
        tw_cursor_start(&at, flat, plan->program, &plan->stage, core);
        for (const tw_statement *each; (each = tw_cursor_next(&at));) {
            if (each->sync.counter != counter)
                continue;
            if (each->kind == TW_DO_WAIT)
                cores[core].is_in_use = true;
            else if (note_signal(&plan->stage, each, at.values, cores))
                streams |= 1U << each->stream;
            else
                return false;
        }
    }
    for (int core = 0; core < count; core++)
        if (cores[core].sends && cores[core].is_in_use)
            return false;
    return (streams & (streams - 1)) == 0;
}

void tw_find_announced_counters(tw_stage_plan *plan) {
    tw_flat_body flat =
        tw_flatten(plan->arena, &plan->stage.body, ~0U, 1U << TW_DO_SIGNAL | 1U << TW_DO_WAIT);
    for (int i = 0; i < plan->stage.counters.count; i++)
        plan->is_announced[i] = is_announced(plan, &flat, i);
}
