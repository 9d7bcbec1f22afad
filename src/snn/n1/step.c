/* A step of the whole chip. Cores meet only before and after their own steps, so no order of
 * threads can change the result. */
#include "base/integer.h"
#include "snn/n1/machine.h"

#include <math.h>
#include <stdlib.h>

/* In neuron updates. Less than this is done before other threads could join in. */
enum { WORK_WORTH_THREADS = 30000 };

#define OF_RELEASE_0_1 "; if release 0.1 wrote this stream, compile its network again"

void tw_n1_inject(tw_n1_core *core, int neuron, int16_t amount) {
    if (core->neurons.sums[0][neuron])
        tw_n1_lose(core, TW_N1_LOST_INPUT, neuron);
    core->neurons.sums[0][neuron] = (uint32_t)amount;
}

/* The queue takes a cycle for each event, and one to begin. */
static void inject_events(tw_n1_machine *machine) {
    for (int i = 0; i < machine->in_flight_count; i++) {
        const tw_n1_route *event = &machine->in_flight[i];
        if (machine->cores[event->core])
            tw_n1_inject(machine->cores[event->core], event->neuron, event->weight);
    }
    machine->cycles.route += machine->in_flight_count + (machine->in_flight_count > 0);
    machine->in_flight_count = 0;
    if (!machine->unrouted.any)
        return;
    tw_n1_core *core = machine->cores[machine->unrouted.first.core];
    tw_n1_lose(core, TW_N1_LOST_ROUTE, machine->unrouted.first.neuron);
    core->losses.counts[TW_N1_LOST_ROUTE] += machine->unrouted.counts[TW_N1_LOST_ROUTE] - 1;
    machine->unrouted = (tw_n1_losses){0};
}

static void route_spike(tw_n1_machine *machine, int from, tw_n1_spike spike) {
    tw_n1_losses *unrouted = &machine->unrouted;
    for (unsigned slots = machine->cores[from]->rows[spike.neuron].slots; slots;
         slots &= slots - 1) {
        if (machine->in_flight_count < TW_N1_ROUTE_QUEUE) {
            machine->in_flight[machine->in_flight_count++] =
                tw_n1_carry(machine, from, spike, __builtin_ctz(slots));
        } else if (unrouted->counts[TW_N1_LOST_ROUTE]++ == 0) {
            unrouted->first = (tw_n1_loss){TW_N1_LOST_ROUTE, from, spike.neuron, 0};
            unrouted->any = true;
        }
    }
}

/* The mesh looks at each core in turn, and at every slot of each spike that it finds there. */
static void route_spikes(tw_n1_machine *machine) {
    int spikes = 0;
    for (int c = 0; c < machine->cores_named; c++) {
        const tw_n1_core *core = machine->cores[c];
        int count = core ? (int)tw_min(core->fired_count, TW_N1_SPIKE_QUEUE) : 0;
        for (int i = 0; i < count; i++)
            route_spike(machine, c, core->fired[i]);
        spikes += count;
    }
    machine->cycles.route +=
        machine->core_count + llrint(spikes * (1 + TW_N1_SLOTS * machine->design.cycles.route));
}

static void step_core(void *context, int64_t index, int thread) {
    (void)thread;
    const tw_n1_machine *machine = context;
    if (machine->cores[index])
        tw_n1_step_core(machine->cores[index], machine->flags, machine->reward);
}

static tw_pool *threads_for_step(const tw_n1_machine *machine) {
    int64_t work = 0;
    for (int c = 0; c < machine->cores_named; c++) {
        const tw_n1_core *core = machine->cores[c];
        work += core ? core->extent + core->latest.synapses + 8 * core->latest.learning : 0;
    }
    return work >= WORK_WORTH_THREADS ? machine->threads : NULL;
}

static int64_t cycles_of(const tw_n1_counts *counts) {
    return counts->deliver_cycles + counts->update_cycles + counts->learn_cycles;
}

void tw_n1_list_spikes(tw_n1_machine *machine, int index) {
    const tw_n1_core *core = machine->cores[index];
    tw_ints *spikes = &machine->spikes;
    while (spikes->capacity < spikes->count + core->fired_count)
        spikes->items = tw_list_grow(machine->arena, spikes->items, spikes->capacity,
                                     &spikes->capacity, sizeof(int));
    for (int i = 0; i < core->fired_count; i++)
        spikes->items[spikes->count + i] = index * TW_N1_MOST_NEURONS + core->fired[i].neuron;
    spikes->count += core->fired_count;
    machine->has_fired[index] = core->fired_count > 0;
}

/* Returns whether the spikes are listed in order. */
static bool step_together(tw_n1_machine *machine) {
    inject_events(machine);
    tw_parallel(threads_for_step(machine), machine->cores_named, step_core, machine);
    tw_n1_step_core(machine->spare, machine->flags, machine->reward);
    const tw_n1_counts *slowest = NULL;
    bool is_ordered = true;
    for (int c = 0; c < tw_min(machine->cores_named + 1, machine->core_count); c++) {
        const tw_n1_core *core = machine->cores[c] ? machine->cores[c] : machine->spare;
        if (!slowest || cycles_of(&core->latest) > cycles_of(slowest))
            slowest = &core->latest;
        if (machine->cores[c])
            tw_n1_list_spikes(machine, c);
        is_ordered &= core->passes == 1;
    }
    route_spikes(machine);
    if (slowest) {
        machine->cycles.deliver += slowest->deliver_cycles;
        machine->cycles.update += slowest->update_cycles;
        machine->cycles.learn += slowest->learn_cycles;
    }
    machine->cycles.barrier += tw_n1_details_of(machine->chip)->step_cycles + machine->stall;
    return is_ordered;
}

/* Before the first step. A spare core that lacks a threshold is not at rest. */
static void find_unprogrammed(tw_n1_machine *machine) {
    int count = 0, first = 0;
    for (int c = 0; c < machine->core_count; c++) {
        const tw_n1_core *core = machine->cores[c];
        int before = count;
        for (int i = 0; i < machine->design.neurons; i++)
            if (!(core ? core->is_programmed[i] : machine->spare_thresholds[c][i]) && count++ == 0)
                first = c * TW_N1_MOST_NEURONS + i;
        if (count > before)
            tw_n1_core_at(machine, c);
    }
    if (count > 0)
        TW_PUSH(machine->arena, machine->remarks,
                tw_format(machine->arena,
                          "neuron %d of core %d was never programmed, nor were %d others: at "
                          "power-on its threshold is 0, so it fires with no input" OF_RELEASE_0_1,
                          first % TW_N1_MOST_NEURONS, first / TW_N1_MOST_NEURONS, count - 1));
}

static tw_status review_cores(tw_n1_machine *machine, tw_error *err) {
    for (int c = 0; c < machine->cores_named; c++) {
        const tw_n1_core *core = machine->cores[c];
        if (core && core->is_stuck)
            return tw_fail(err, TW_BAD_INPUT,
                           "the chip never answers: in step %" PRId64 ", core %d runs microcode "
                           "that does not halt, and at power-on it has none" OF_RELEASE_0_1,
                           machine->steps, c);
        if (core && core->losses.any && !machine->losses.any) {
            machine->losses.first = core->losses.first;
            machine->losses.first.core = c;
            machine->losses.first.step = machine->steps;
            machine->losses.any = true;
        }
    }
    return TW_OK;
}

static int ascending(const void *left, const void *right) {
    return *(const int *)left - *(const int *)right;
}

tw_status tw_n1_advance(tw_n1_machine *machine, int steps, int64_t *spikes, tw_error *err) {
    if (machine->steps == 0)
        find_unprogrammed(machine);
    *spikes = 0;
    for (int i = 0; i < steps; i++) {
        machine->spikes.count = 0;
        bool is_ordered = false;
        if (machine->flags & TW_N1_ASYNCHRONOUS)
            TW_TRY(tw_n1_settle(machine, err));
        else
            is_ordered = step_together(machine);
        TW_TRY(review_cores(machine, err));
        if (!is_ordered && machine->spikes.count > 1)
            qsort(machine->spikes.items, (size_t)machine->spikes.count, sizeof(int), ascending);
        *spikes += machine->spikes.count;
        machine->steps++;
        if (machine->on_step)
            TW_TRY(machine->on_step(machine->context, machine, err));
    }
    return TW_OK;
}
