/* What each command does to the chip. */
#include "snn/n1/machine.h"

#include "base/integer.h"
#include "snn/n1/listing.h"

/* Declares `field`, an array in the order of the command's layout. */
#define DECODE(name)                                                                           \
    int64_t field[TW_N1_MOST_FIELDS];                                                          \
    tw_bits_decode(&tw_n1_commands[TW_N1_##name].layout, tw_n1_payload(TW_N1_##name, command), \
                   field)

tw_n1_machine *tw_n1_create_machine(tw_arena *arena, const tw_chip *chip, tw_pool *threads) {
    tw_n1_machine *machine = TW_NEW(arena, tw_n1_machine, 1);
    machine->arena = machine->replies.arena = arena;
    machine->threads = threads;
    machine->chip = chip;
    machine->design = tw_n1_design_of(arena, chip);
    machine->core_count = (int)chip->cores;
    machine->routed = tw_alloc(arena, machine->core_count, sizeof *machine->routed);
    machine->spare_thresholds =
        tw_alloc(arena, machine->core_count, sizeof *machine->spare_thresholds);
    machine->spare = tw_n1_create_core(arena, &machine->design);
    machine->spare->is_stale = false;
    return machine;
}

tw_n1_core *tw_n1_core_at(tw_n1_machine *machine, int index) {
    if (index >= machine->core_count || machine->cores[index])
        return machine->cores[index];
    tw_n1_core *core = tw_n1_create_core(machine->arena, &machine->design);
    core->clock = machine->spare->clock;
    for (int i = 0; i < TW_N1_MOST_NEURONS; i++)
        if (machine->spare_thresholds[index][i])
            tw_n1_set_parameter(core, i, TW_N1_ID_THRESHOLD, machine->spare_thresholds[index][i]);
    machine->cores_named = (int)tw_max(machine->cores_named, index + 1);
    return machine->cores[index] = core;
}

int64_t tw_n1_count_losses(const tw_n1_machine *machine, tw_n1_loss_kind kind) {
    int64_t count = 0;
    for (int c = 0; c < machine->cores_named; c++)
        count += machine->cores[c] ? machine->cores[c]->losses.counts[kind] : 0;
    return count;
}

static void remark_on_cut(tw_n1_machine *machine, const char *what, int64_t value, unsigned mask) {
    machine->has_cut_a_field = true;
    TW_PUSH(machine->arena, machine->remarks,
            tw_format(machine->arena,
                      "byte %" PRId64 ": the %s is %" PRId64 ", which this chip cuts to %" PRId64
                      "; the stream may be for a larger one",
                      machine->traffic.bytes, what, value, value & mask));
}

/* The chip keeps the low bits of a field. */
static inline int cut(tw_n1_machine *machine, const char *what, int64_t value, unsigned mask) {
    if (value > mask && !machine->has_cut_a_field)
        remark_on_cut(machine, what, value, mask);
    return (int)(value & mask);
}

static inline int cut_core(tw_n1_machine *machine, int64_t value) {
    return cut(machine, "core", value, machine->design.core_mask);
}

static inline int cut_neuron(tw_n1_machine *machine, int64_t value) {
    return cut(machine, "neuron", value, machine->design.neuron_mask);
}

static inline int cut_address(tw_n1_machine *machine, int64_t value) {
    return cut(machine, "address", value, machine->design.address_mask);
}

/* NULL if the chip has no such core. */
static inline tw_n1_core *find_core(tw_n1_machine *machine, int64_t value) {
    int index = cut_core(machine, value);
    return machine->cores[index] ? machine->cores[index] : tw_n1_core_at(machine, index);
}

static void write_entry(tw_n1_machine *machine, const uint8_t *command) {
    enum { CORE, ADDRESS, SOURCE, TARGET, COMPARTMENT, WEIGHT };
    DECODE(POOL);
    tw_n1_core *core = find_core(machine, field[CORE]);
    if (!core)
        return;
    int address = cut_address(machine, field[ADDRESS]), target = cut_neuron(machine, field[TARGET]);
    core->pool[address] = (tw_n1_entry){
        (uint16_t)(field[COMPARTMENT] << TW_N1_COMPARTMENT_SHIFT | target), (int16_t)field[WEIGHT]};
    core->inputs[core->inputs_written[target]++ & machine->design.input_mask][target] =
        (tw_n1_input){(uint16_t)cut_neuron(machine, field[SOURCE]), (uint16_t)address};
    tw_n1_name_neuron(core, target);
    core->pool_extent = (int)tw_max(core->pool_extent, address + 1);
    core->has_dendrites |= field[COMPARTMENT] > 0;
    core->is_stale = true;
}

static void write_delay(tw_n1_machine *machine, const uint8_t *command) {
    enum { CORE, ADDRESS, DELAY };
    DECODE(DELAY);
    tw_n1_core *core = find_core(machine, field[CORE]);
    if (!core)
        return;
    core->delays[cut_address(machine, field[ADDRESS])] =
        (uint8_t)cut(machine, "delay", field[DELAY], TW_MOST_DELAY);
    core->has_delays = true;
}

static void write_row(tw_n1_machine *machine, const uint8_t *command) {
    enum { CORE, NEURON, BASE, FORMAT, COUNT };
    DECODE(INDEX);
    tw_n1_core *core = find_core(machine, field[CORE]);
    if (!core)
        return;
    int neuron = cut_neuron(machine, field[NEURON]);
    tw_n1_row *row = &core->rows[neuron];
    row->base = (uint16_t)cut_address(machine, field[BASE]);
    row->count = (uint16_t)cut(machine, "count", field[COUNT], machine->design.count_mask);
    row->format = (uint8_t)field[FORMAT];
    tw_n1_name_neuron(core, neuron);
    core->is_stale = true;
}

static void write_route(tw_n1_machine *machine, const uint8_t *command) {
    enum { CORE, NEURON, SLOT, TO_CORE, TO_NEURON, WEIGHT };
    DECODE(ROUTE);
    tw_n1_core *core = find_core(machine, field[CORE]), *to = find_core(machine, field[TO_CORE]);
    if (!core)
        return;
    int neuron = cut_neuron(machine, field[NEURON]), target = cut_neuron(machine, field[TO_NEURON]);
    int slot = command[0] == TW_N1_ROUTE
                   ? cut(machine, "slot", field[SLOT], TW_N1_LOCAL_SLOTS - 1)
                   : cut(machine, "slot", field[SLOT], TW_N1_GLOBAL_SLOTS - 1) + TW_N1_LOCAL_SLOTS;
    core->routes[slot][neuron] =
        (tw_n1_route){(uint16_t)target, (int16_t)field[WEIGHT], cut_core(machine, field[TO_CORE])};
    core->rows[neuron].slots |= (uint16_t)(1 << slot);
    if (to)
        tw_n1_name_neuron(to, target);
}

static inline void set_parameter(tw_n1_machine *machine, int64_t core, int64_t neuron, int id,
                                 int64_t value) {
    int c = cut_core(machine, core), i = machine->last_programmed = cut_neuron(machine, neuron);
    if (c >= machine->core_count)
        return;
    if (!machine->cores[c] && id == TW_N1_ID_THRESHOLD && value > 0)
        machine->spare_thresholds[c][i] = (int16_t)value;
    else
        tw_n1_set_parameter(find_core(machine, c), i, id, (int16_t)value);
}

static inline void write_parameter(tw_n1_machine *machine, const uint8_t *command) {
    enum { CORE, NEURON, ID, VALUE };
    DECODE(NEURON);
    set_parameter(machine, field[CORE], field[NEURON], cut(machine, "id", field[ID], TW_N1_IDS - 1),
                  field[VALUE]);
}

static void write_dendrite_tree(tw_n1_machine *machine, const uint8_t *command) {
    enum { CORE, NEURON, PARENTS };
    DECODE(DENDRITE_TREE);
    set_parameter(machine, field[CORE], field[NEURON], TW_N1_ID_DENDRITE_TREE, field[PARENTS]);
}

static void write_microcode(tw_n1_machine *machine, const uint8_t *command) {
    enum { CORE, ADDRESS, WORD };
    DECODE(LEARN);
    tw_n1_core *core = find_core(machine, field[CORE]);
    if (core)
        core->microcode[field[ADDRESS]] = (uint32_t)field[WORD];
}

static void stimulate(tw_n1_machine *machine, const uint8_t *command) {
    enum { CORE, NEURON, CURRENT };
    DECODE(STIMULUS);
    tw_n1_core *core = find_core(machine, field[CORE]);
    if (!core)
        return;
    int neuron = cut_neuron(machine, field[NEURON]);
    tw_n1_mailbox *mailbox = &machine->mailboxes[cut_core(machine, field[CORE])];
    tw_n1_name_neuron(core, neuron);
    if (!(machine->flags & TW_N1_ASYNCHRONOUS))
        core->neurons.sums[0][neuron] = (uint32_t)field[CURRENT];
    else if (mailbox->count < TW_N1_MAILBOX)
        mailbox->events[mailbox->count++] =
            (tw_n1_route){(uint16_t)neuron, (int16_t)field[CURRENT], 0};
}

static void reply(tw_n1_machine *machine, uint64_t value, int size) {
    uint8_t bytes[sizeof value];
    tw_word_store(bytes, size, value);
    tw_append(&machine->replies, bytes, (size_t)size);
}

static tw_status run(tw_n1_machine *machine, const uint8_t *command, tw_error *err) {
    DECODE(RUN);
    int64_t spikes;
    TW_TRY(tw_n1_advance(machine, (int)tw_max(field[0], 1), &spikes, err));
    reply(machine, (uint64_t)TW_N1_RUN_DONE << 32 | (uint32_t)spikes, 5);
    return TW_OK;
}

static tw_status probe(tw_n1_machine *machine, const uint8_t *command, tw_error *err) {
    enum { CORE, INDEX, WHAT };
    DECODE(PROBE);
    tw_n1_core *core = find_core(machine, field[CORE]);
    if (!core)
        return tw_fail(err, TW_BAD_INPUT, "the chip never answers: it has only %d cores",
                       machine->core_count);
    int what = cut(machine, "probe", field[WHAT], 31);
    reply(machine,
          (uint16_t)tw_n1_probe(core, (unsigned)field[INDEX], what, machine->last_programmed), 2);
    return TW_OK;
}

static inline tw_status obey(tw_n1_machine *machine, const uint8_t *command, tw_error *err) {
    switch (command[0]) {
    case TW_N1_RUN:
        return run(machine, command, err);
    case TW_N1_PROBE:
        return probe(machine, command, err);
    case TW_N1_STATUS:
        reply(machine, (uint32_t)machine->steps, 5); /* after the state, which is 0 for idle */
        return TW_OK;
    case TW_N1_POOL:
        write_entry(machine, command);
        break;
    case TW_N1_DELAY:
        write_delay(machine, command);
        break;
    case TW_N1_INDEX:
        write_row(machine, command);
        break;
    case TW_N1_ROUTE:
    case TW_N1_GLOBAL_ROUTE:
        write_route(machine, command);
        break;
    case TW_N1_NEURON:
        write_parameter(machine, command);
        break;
    case TW_N1_DENDRITE_TREE:
        write_dendrite_tree(machine, command);
        break;
    case TW_N1_CLEAR_COUNTERS:
        set_parameter(machine, command[1], 0, TW_N1_ID_CLEAR_COUNTERS, 0);
        break;
    case TW_N1_LEARN:
        write_microcode(machine, command);
        break;
    case TW_N1_STIMULUS:
        stimulate(machine, command);
        break;
    case TW_N1_REWARD:
        machine->reward = (int16_t)tw_n1_payload(TW_N1_REWARD, command);
        break;
    case TW_N1_CONFIG:
        machine->flags = command[1];
        break;
    case TW_N1_CLOCK_STALL:
        machine->stall = command[1];
        break;
    default:
        break;
    }
    tw_text *replies = &machine->replies;
    if (replies->length + 2 > replies->capacity)
        tw_reserve(replies, 1);
    replies->bytes[replies->length++] = (char)TW_N1_ACKNOWLEDGED;
    replies->bytes[replies->length] = 0;
    return TW_OK;
}

static void drop_byte(tw_n1_machine *machine, uint8_t opcode) {
    if (!machine->has_dropped_a_byte)
        TW_PUSH(machine->arena, machine->remarks,
                tw_format(machine->arena,
                          "byte %" PRId64
                          ": the chip drops the unknown opcode 0x%02X with no reply",
                          machine->traffic.bytes, opcode));
    machine->has_dropped_a_byte = true;
}

static tw_status hang(tw_n1_machine *machine, const uint8_t *command, tw_error *err) {
    if (err->status != TW_BAD_INPUT) /* no fault of the command */
        return err->status;
    machine->is_hung = true;
    tw_text text = {.arena = machine->arena};
    tw_n1_print_command(&text, command);
    return tw_context(err, "byte %" PRId64 ": %s", machine->traffic.bytes, text.bytes);
}

tw_status tw_n1_execute(tw_n1_machine *machine, tw_bytes commands, tw_error *err) {
    machine->replies.length = 0;
    if (machine->is_hung)
        return tw_fail(err, TW_BAD_INPUT, "the chip is still hung on byte %" PRId64,
                       machine->traffic.bytes);
    for (const uint8_t *at = commands.data, *end = at + commands.size; at < end;) {
        bool is_known = *at < TW_N1_OPCODES && tw_n1_commands[*at].name;
        int size = is_known ? tw_n1_commands[*at].size + 1 : 1;
        if (end - at < size) {
            tw_n1_check_command(at, (size_t)(end - at), err);
            return tw_context(err, "byte %" PRId64, machine->traffic.bytes);
        }
        if (!is_known)
            drop_byte(machine, *at);
        else if (obey(machine, at, err) != TW_OK)
            return hang(machine, at, err);
        at += size;
        machine->traffic.bytes += size;
        machine->traffic.commands += is_known;
    }
    machine->traffic.reply_bytes += (int64_t)machine->replies.length;
    return TW_OK;
}
