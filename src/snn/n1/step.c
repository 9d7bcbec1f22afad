/* A step of the whole chip. Sums are integers, so no order of threads can change them. */
#include "base/integer.h"
#include "snn/n1/machine.h"

/* In neuron updates. Less than this is done before other threads could join in. */
enum { WORK_WORTH_THREADS = 30000 };

static bool learns(const tw_n1_machine *machine) {
    return machine->flags & TW_N1_ANY_LEARNING;
}

/* The targets of a dense or pop row are known only once its first entry is written too. */
static tw_status check_rows(const tw_n1_machine *machine, tw_n1_core *core, tw_error *err) {
    for (int i = 0; i < core->extent; i++) {
        const tw_n1_row *row = &core->rows[i];
        if (row->format == TW_ROW_SPARSE || row->count == 0)
            continue;
        int end = (int)(core->pool[row->base].place & TW_N1_TARGET_MASK) + row->count;
        if (end > machine->core_neurons)
            return tw_fail(err, TW_BAD_INPUT, "the row of neuron %d runs past neuron %d, to %d", i,
                           machine->core_neurons - 1, end - 1);
        core->extent = (int)tw_max(core->extent, end);
    }
    core->rows_changed = false;
    core->inputs_changed = true;
    return TW_OK;
}

static tw_status prepare_cores(tw_n1_machine *machine, tw_error *err) {
    for (int c = 0; c < machine->cores_named; c++) {
        tw_n1_core *core = machine->cores[c];
        if (core && core->rows_changed && check_rows(machine, core, err) != TW_OK)
            return tw_context(err, "core %d", c);
        if (core && core->inputs_changed && learns(machine))
            tw_n1_index_inputs(machine->arena, core);
    }
    return TW_OK;
}

static void post_core(void *context, int64_t index, int thread) {
    (void)thread;
    const tw_n1_machine *machine = context;
    tw_n1_core *core = machine->cores[index];
    if (!core)
        return;
    tw_n1_post(core, machine->flags);
    for (int i = 0; i < core->outbox_count; i++)
        machine->routed[index][core->outbox[i].core]++;
}

/* The one part of a step in which cores meet, so it is kept to an addition for each event. */
static void empty_outboxes(const tw_n1_machine *machine) {
    int64_t *somas[TW_N1_MOST_CORES];
    for (int c = 0; c < machine->cores_named; c++)
        somas[c] = machine->cores[c] ? machine->cores[c]->sums + machine->cores[c]->now : NULL;
    for (int c = 0; c < machine->cores_named; c++) {
        const tw_n1_core *core = machine->cores[c];
        for (int i = 0; core && i < core->outbox_count; i++)
            somas[core->outbox[i].core][core->outbox[i].neuron] += core->outbox[i].amount;
    }
}

static void step_core(void *context, int64_t index, int thread) {
    (void)thread;
    const tw_n1_machine *machine = context;
    tw_n1_core *core = machine->cores[index];
    if (!core)
        return;
    core->latest = (tw_n1_counts){0};
    tw_n1_deliver(core, machine->flags);
    tw_n1_update(core, machine->flags);
    if (learns(machine))
        tw_n1_learn(core, machine->flags, machine->reward);
}

static void add_counts(tw_n1_counts *sum, const tw_n1_counts *part) {
    sum->spikes += part->spikes;
    sum->synapses += part->synapses;
    sum->learning += part->learning;
}

static tw_pool *threads_for_step(const tw_n1_machine *machine) {
    int64_t work = 0;
    for (int c = 0; c < machine->cores_named; c++) {
        const tw_n1_core *core = machine->cores[c];
        work += core ? core->extent + core->latest.synapses + 2 * core->latest.learning : 0;
    }
    return work >= WORK_WORTH_THREADS ? machine->threads : NULL;
}

/* Returns the spikes. */
static int64_t step(tw_n1_machine *machine) {
    tw_pool *threads = threads_for_step(machine);
    tw_parallel(threads, machine->cores_named, post_core, machine);
    empty_outboxes(machine);
    tw_parallel(threads, machine->cores_named, step_core, machine);
    int64_t spikes = 0;
    tw_n1_counts most = {0};
    for (int c = 0; c < machine->cores_named; c++) {
        tw_n1_core *core = machine->cores[c];
        if (!core)
            continue;
        add_counts(&core->total, &core->latest);
        most.synapses = tw_max(most.synapses, core->latest.synapses);
        most.learning = tw_max(most.learning, core->latest.learning);
        spikes += core->fired_count;
    }
    add_counts(&machine->busiest, &most);
    if (machine->flags & TW_N1_THREE_FACTOR)
        machine->reward = 0;
    machine->steps++;
    return spikes;
}

tw_status tw_n1_advance(tw_n1_machine *machine, int steps, int64_t *spikes, tw_error *err) {
    TW_TRY(prepare_cores(machine, err));
    *spikes = 0;
    for (int i = 0; i < steps; i++) {
        *spikes += step(machine);
        if (machine->on_step)
            TW_TRY(machine->on_step(machine->context, machine, err));
    }
    return TW_OK;
}
