/* What each command does to the chip. */
#include "snn/n1/machine.h"

#include "base/integer.h"
#include "snn/n1/listing.h"

#include <string.h>

typedef tw_status handler(tw_n1_machine *machine, const uint8_t *command, tw_error *err);

/* Declares `field`, an array in the order of the command's layout. */
#define DECODE(name)                                                                           \
    int64_t field[TW_N1_MOST_FIELDS];                                                          \
    tw_bits_decode(&tw_n1_commands[TW_N1_##name].layout, tw_n1_payload(TW_N1_##name, command), \
                   field)

tw_n1_machine *tw_n1_create_machine(tw_arena *arena, const tw_chip *chip, tw_pool *threads) {
    const tw_n1_details *details = tw_n1_details_of(chip);
    tw_n1_machine *machine = TW_NEW(arena, tw_n1_machine, 1);
    *machine = (tw_n1_machine){arena,
                               threads,
                               chip,
                               (int)chip->cores,
                               (int)details->core.neurons,
                               (int)details->core.pool,
                               .replies.arena = arena};
    machine->routed = tw_alloc(arena, machine->core_count, sizeof *machine->routed);
    return machine;
}

static inline tw_status check_below(const char *what, int64_t value, int64_t end, tw_error *err) {
    return value < end ? TW_OK : tw_check_within(what, value, 0, end - 1, err);
}

static inline tw_status find_core(tw_n1_machine *machine, int64_t index, tw_n1_core **core,
                                  tw_error *err) {
    TW_TRY(check_below("the core", index, machine->core_count, err));
    if (!machine->cores[index]) {
        machine->cores[index] =
            tw_n1_create_core(machine->arena, (int)index * machine->core_neurons);
        machine->cores_named = (int)tw_max(machine->cores_named, index + 1);
    }
    *core = machine->cores[index];
    return TW_OK;
}

/* `place` is a core and one of its neurons, which the core's steps include from now on. */
static inline tw_status find_neuron(tw_n1_machine *machine, const int64_t *place, tw_n1_core **core,
                                    tw_error *err) {
    TW_TRY(find_core(machine, place[0], core, err));
    TW_TRY(check_below("the neuron", place[1], machine->core_neurons, err));
    (*core)->extent = (int)tw_max((*core)->extent, place[1] + 1);
    return TW_OK;
}

static inline tw_status find_entry(tw_n1_machine *machine, const int64_t *place, tw_n1_core **core,
                                   tw_error *err) {
    TW_TRY(find_core(machine, place[0], core, err));
    return check_below("the address", place[1], machine->core_entries, err);
}

static void reply(tw_n1_machine *machine, uint64_t value, int size) {
    uint8_t bytes[sizeof value];
    tw_word_store(bytes, size, value);
    tw_append(&machine->replies, bytes, (size_t)size);
}

static tw_status acknowledge(tw_n1_machine *machine) {
    tw_append(&machine->replies, &(uint8_t){TW_N1_ACKNOWLEDGED}, 1);
    return TW_OK;
}

static tw_status write_entry(tw_n1_machine *machine, const uint8_t *command, tw_error *err) {
    enum { CORE, ADDRESS, SOURCE, TARGET, COMPARTMENT, WEIGHT };
    DECODE(POOL);
    tw_n1_core *core = NULL;
    TW_TRY(find_entry(machine, field, &core, err));
    TW_TRY(find_neuron(machine, (int64_t[]){field[CORE], tw_max(field[SOURCE], field[TARGET])},
                       &core, err));
    tw_n1_entry *entry = &core->pool[field[ADDRESS]];
    entry->place = (entry->place & TW_N1_DELAY_MASK) |
                   (uint32_t)(field[SOURCE] << TW_N1_SOURCE_SHIFT |
                              field[COMPARTMENT] << TW_N1_COMPARTMENT_SHIFT | field[TARGET]);
    entry->weight = (int16_t)field[WEIGHT];
    core->pool_extent = (int)tw_max(core->pool_extent, field[ADDRESS] + 1);
    core->compartments |= 1U << field[COMPARTMENT];
    core->rows_changed = true;
    return acknowledge(machine);
}

static tw_status write_delay(tw_n1_machine *machine, const uint8_t *command, tw_error *err) {
    enum { CORE, ADDRESS, DELAY };
    DECODE(DELAY);
    tw_n1_core *core = NULL;
    TW_TRY(find_entry(machine, field, &core, err));
    TW_TRY(check_below("the delay", field[DELAY], TW_MOST_DELAY + 1, err));
    if (field[DELAY] * TW_N1_SUMS_PER_STEP >= core->ring_size)
        tw_n1_allow_delay(machine->arena, core, (int)field[DELAY]);
    uint32_t *place = &core->pool[field[ADDRESS]].place;
    *place = (*place & ~(uint32_t)TW_N1_DELAY_MASK) | (uint32_t)field[DELAY] << TW_N1_DELAY_SHIFT;
    return acknowledge(machine);
}

static tw_status write_row(tw_n1_machine *machine, const uint8_t *command, tw_error *err) {
    enum { CORE, NEURON, BASE, FORMAT, COUNT };
    DECODE(INDEX);
    tw_n1_core *core = NULL;
    TW_TRY(find_neuron(machine, field, &core, err));
    TW_TRY(check_below("the base", field[BASE], machine->core_entries, err));
    TW_TRY(check_below("the format", field[FORMAT], TW_ROW_POP + 1, err));
    int64_t end = field[BASE] + (field[FORMAT] == TW_ROW_POP ? 1 : field[COUNT]);
    if (end > machine->core_entries)
        return tw_fail(err, TW_BAD_INPUT, "the row runs past the pool of %d entries",
                       machine->core_entries);
    tw_n1_row *row = &core->rows[field[NEURON]];
    *row = (tw_n1_row){(uint16_t)field[BASE], (uint16_t)field[COUNT], row->slots,
                       (uint8_t)field[FORMAT]};
    core->pool_extent = (int)tw_max(core->pool_extent, end);
    core->rows_changed = true;
    return acknowledge(machine);
}

static tw_status write_route(tw_n1_machine *machine, const uint8_t *command, tw_error *err) {
    enum { CORE, NEURON, SLOT, TO_CORE, TO_NEURON, WEIGHT };
    DECODE(ROUTE);
    bool is_global = command[0] == TW_N1_GLOBAL_ROUTE;
    tw_n1_core *core = NULL, *to = NULL;
    TW_TRY(find_neuron(machine, field, &core, err));
    TW_TRY(find_neuron(machine, field + TO_CORE, &to, err));
    TW_TRY(check_below("the slot", field[SLOT], is_global ? TW_N1_GLOBAL_SLOTS : TW_N1_LOCAL_SLOTS,
                       err));
    int slot = (int)field[SLOT] + (is_global ? TW_N1_LOCAL_SLOTS : 0);
    tw_n1_allow_routes(machine->arena, core);
    core->routes[field[NEURON]][slot] =
        (tw_n1_route){(uint16_t)field[TO_NEURON], (int16_t)field[WEIGHT], (uint8_t)field[TO_CORE]};
    core->rows[field[NEURON]].slots |= (uint16_t)(1 << slot);
    return acknowledge(machine);
}

static tw_status write_parameter(tw_n1_machine *machine, const uint8_t *command, tw_error *err) {
    enum { CORE, NEURON, ID, VALUE };
    DECODE(NEURON);
    tw_n1_core *core = NULL;
    TW_TRY(find_neuron(machine, field, &core, err));
    int32_t value = (int32_t)field[VALUE];
    bool is_dendrites = false;
    for (int k = 0; k < TW_COMPARTMENTS - 1; k++) {
        if (field[ID] != TW_N1_FIRST_DENDRITE_ID + k &&
            field[ID] != tw_n1_parameter_ids[TW_NEURON_DEND_THRESHOLD])
            continue;
        core->neurons->dendrite_thresholds[k][field[NEURON]] = value;
        is_dendrites = true;
    }
    if (is_dendrites)
        return acknowledge(machine);
    const uint8_t *id = memchr(tw_n1_parameter_ids, (int)field[ID], TW_NEURON_PARAMETERS);
    if (!id)
        return tw_fail(err, TW_UNSUPPORTED, "parameter id %d is not supported", (int)field[ID]);
    ptrdiff_t parameter = id - tw_n1_parameter_ids;
    const tw_neuron_field *known = &tw_neuron_fields[parameter];
    if (parameter == TW_NEURON_BIAS)
        value = (value >> 3) * (1 << (value & 7));
    TW_TRY(tw_check_within(known->name, value, known->least, known->most, err));
    tw_n1_catch_up_traces(core);
    core->neurons->parameters[parameter][field[NEURON]] = value;
    core->has_currents |= parameter >= TW_NEURON_DECAY_V;
    return acknowledge(machine);
}

static tw_status write_microcode(tw_n1_machine *machine, const uint8_t *command, tw_error *err) {
    enum { CORE, ADDRESS, WORD };
    DECODE(LEARN);
    tw_n1_core *core = NULL;
    TW_TRY(find_core(machine, field[CORE], &core, err));
    TW_TRY(check_below("the address", field[ADDRESS], TW_LENGTH(core->microcode), err));
    core->microcode[field[ADDRESS]] = (uint32_t)field[WORD];
    core->has_microcode = true;
    return acknowledge(machine);
}

static tw_status stimulate(tw_n1_machine *machine, const uint8_t *command, tw_error *err) {
    enum { CORE, NEURON, CURRENT };
    DECODE(STIMULUS);
    tw_n1_core *core = NULL;
    TW_TRY(find_neuron(machine, field, &core, err));
    core->neurons->external[field[NEURON]] = (int32_t)field[CURRENT];
    core->is_stimulated = true;
    return acknowledge(machine);
}

static tw_status reward(tw_n1_machine *machine, const uint8_t *command, tw_error *err) {
    (void)err;
    DECODE(REWARD);
    machine->reward = (int)field[0];
    return acknowledge(machine);
}

static tw_status configure(tw_n1_machine *machine, const uint8_t *command, tw_error *err) {
    static const char *const unsupported[8] = {
        [3] = "async", [6] = "skip idle", [7] = "scale input"};
    DECODE(CONFIG);
    for (int bit = 0; bit < TW_LENGTH(unsupported); bit++)
        if (field[0] >> bit & 1 && unsupported[bit])
            return tw_fail(err, TW_UNSUPPORTED, "bit %d (%s) is not supported", bit,
                           unsupported[bit]);
    machine->flags = (unsigned)field[0];
    return acknowledge(machine);
}

static tw_status run(tw_n1_machine *machine, const uint8_t *command, tw_error *err) {
    DECODE(RUN);
    int64_t spikes;
    TW_TRY(tw_n1_advance(machine, (int)tw_max(field[0], 1), &spikes, err));
    reply(machine, TW_N1_RUN_DONE, 1);
    reply(machine, (uint64_t)spikes, 4);
    return TW_OK;
}

static tw_status tell_status(tw_n1_machine *machine, const uint8_t *command, tw_error *err) {
    enum { IDLE };
    (void)command, (void)err;
    reply(machine, IDLE, 1);
    reply(machine, (uint64_t)machine->steps, 4);
    return TW_OK;
}

static tw_status probe(tw_n1_machine *machine, const uint8_t *command, tw_error *err) {
    enum { CORE, INDEX, WHAT };
    DECODE(PROBE);
    tw_n1_core *core = NULL;
    if (field[WHAT] == TW_N1_PROBE_WEIGHT || field[WHAT] == TW_N1_PROBE_ELIGIBILITY) {
        TW_TRY(find_entry(machine, field, &core, err));
        const tw_n1_entry *entry = &core->pool[field[INDEX]];
        reply(machine,
              (uint16_t)(field[WHAT] == TW_N1_PROBE_WEIGHT ? entry->weight : entry->eligibility),
              2);
        return TW_OK;
    }
    TW_TRY(find_neuron(machine, field, &core, err));
    if (field[WHAT] == TW_N1_PROBE_X1 || field[WHAT] == TW_N1_PROBE_X2)
        tw_n1_catch_up_traces(core);
    const tw_n1_neurons *n = core->neurons;
    const int32_t *const states[] = {[TW_N1_PROBE_V] = n->v,
                                     [TW_N1_PROBE_X1] = n->x1,
                                     [TW_N1_PROBE_X2] = n->x2,
                                     [TW_N1_PROBE_REFRACTORY] = n->refractory,
                                     [TW_N1_PROBE_U] = n->u};
    if (field[WHAT] >= TW_LENGTH(states) || !states[field[WHAT]])
        return tw_fail(err, TW_UNSUPPORTED, "probe %d is not supported", (int)field[WHAT]);
    reply(machine, (uint16_t)states[field[WHAT]][field[INDEX]], 2);
    return TW_OK;
}

static tw_status ignore(tw_n1_machine *machine, const uint8_t *command, tw_error *err) {
    (void)command, (void)err;
    return acknowledge(machine);
}

static tw_status refuse(tw_n1_machine *machine, const uint8_t *command, tw_error *err) {
    (void)machine, (void)command;
    return tw_fail(err, TW_UNSUPPORTED, "this command is not supported");
}

static handler *const handlers[TW_N1_OPCODES] = {
    [TW_N1_POOL] = write_entry,       [TW_N1_ROUTE] = write_route,
    [TW_N1_STIMULUS] = stimulate,     [TW_N1_RUN] = run,
    [TW_N1_STATUS] = tell_status,     [TW_N1_CONFIG] = configure,
    [TW_N1_NEURON] = write_parameter, [TW_N1_INDEX] = write_row,
    [TW_N1_REWARD] = reward,          [TW_N1_DELAY] = write_delay,
    [TW_N1_FORMAT] = ignore,          [TW_N1_LEARN] = write_microcode,
    [TW_N1_NOISE_SEED] = ignore,      [TW_N1_PROBE] = probe,
    [TW_N1_DENDRITE_TREE] = refuse,   [TW_N1_GLOBAL_ROUTE] = write_route,
    [TW_N1_CLOCK_STALL] = ignore,     [TW_N1_CLEAR_COUNTERS] = ignore};

static tw_status execute_one(tw_n1_machine *machine, const uint8_t *command, size_t size,
                             tw_error *err) {
    if (tw_n1_check_command(command, size, err) != TW_OK)
        return tw_context(err, "byte %" PRId64, machine->traffic.bytes);
    tw_status status = handlers[command[0]](machine, command, err);
    if (status != TW_BAD_INPUT && status != TW_UNSUPPORTED) /* no fault of the command */
        return status;
    tw_text text = {.arena = machine->arena};
    tw_n1_print_command(&text, command);
    return tw_context(err, "byte %" PRId64 ": %s", machine->traffic.bytes, text.bytes);
}

tw_status tw_n1_execute(tw_n1_machine *machine, tw_bytes commands, tw_error *err) {
    machine->replies.length = 0;
    for (size_t at = 0; at < commands.size;) {
        TW_TRY(execute_one(machine, commands.data + at, commands.size - at, err));
        int size = tw_n1_commands[commands.data[at]].size + 1;
        at += (size_t)size;
        machine->traffic.bytes += size;
        machine->traffic.commands++;
    }
    machine->traffic.reply_bytes += (int64_t)machine->replies.length;
    return TW_OK;
}
