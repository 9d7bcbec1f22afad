#include "snn/n1/commands.h"

const tw_n1_parameter tw_n1_parameters[TW_N1_IDS] = {
    [TW_N1_ID_THRESHOLD] = {"threshold", 16},
    [TW_N1_ID_LEAK] = {"leak", 16},
    [TW_N1_ID_RESTING] = {"resting", 16},
    [TW_N1_ID_REFRAC] = {"refrac", 10},
    [TW_N1_ID_UNUSED] = {"unused", 0},
    [TW_N1_ID_NOISE] = {"noise_config", 9},
    [TW_N1_ID_TAU1] = {"tau1", 4},
    [TW_N1_ID_TAU2] = {"tau2", 4},
    [TW_N1_ID_DENDRITE1] = {"dend_threshold_1", 16},
    [TW_N1_ID_DENDRITE2] = {"dend_threshold_2", 16},
    [TW_N1_ID_DENDRITE3] = {"dend_threshold_3", 16},
    [TW_N1_ID_EPOCH] = {"epoch", 16},
    [TW_N1_ID_REWARD_TAU] = {"reward_tau", 4},
    [TW_N1_ID_TARGET_RATE] = {"target_rate", 8},
    [TW_N1_ID_ADAPTATION] = {"adaptation", 8},
    [TW_N1_ID_DENDRITE_TREE] = {"dendrite_tree", 6},
    [TW_N1_ID_DECAY_V] = {"decay_v", 12},
    [TW_N1_ID_DECAY_U] = {"decay_u", 12},
    [TW_N1_ID_BIAS] = {"bias", 16},
    [TW_N1_ID_TAU_X2] = {"tau_x2", 4},
    [TW_N1_ID_TAU_Y2] = {"tau_y2", 4},
    [TW_N1_ID_TAU_Y3] = {"tau_y3", 4},
    [TW_N1_ID_PARENT] = {"parent", 10},
    [TW_N1_ID_JOIN] = {"join", 4},
    [TW_N1_ID_ROOT] = {"root", 1},
    [TW_N1_ID_AXON_TYPE] = {"axon_type", 5},
    [TW_N1_ID_AXON_FORMAT] = {"axon_format", 12},
    [TW_N1_ID_LOG] = {"log", 1},
    [TW_N1_ID_CLEAR_COUNTERS] = {"clear_counters", 0},
    [TW_N1_ID_NOISE_TARGET] = {"noise_target", 2},
    [TW_N1_ID_LEAST_V] = {"least_v", 16},
    [TW_N1_ID_MOST_V] = {"most_v", 16},
};

/* With a constant opcode this folds to a mask. The other commands use every bit. */
__attribute__((always_inline)) static inline bool has_stray_bits(tw_n1_opcode opcode,
                                                                 const uint8_t *command) {
    return command[0] == opcode &&
           tw_bits_stray(&tw_n1_commands[opcode].layout, tw_n1_payload(opcode, command));
}

tw_status tw_n1_check_command(const uint8_t *command, size_t size, tw_error *err) {
    const tw_n1_command *known = command[0] < TW_N1_OPCODES ? &tw_n1_commands[command[0]] : NULL;
    if (!known || !known->name)
        return tw_fail(err, TW_BAD_INPUT, "unknown opcode 0x%02X", command[0]);
    if (size <= (size_t)known->size)
        return tw_fail(err, TW_BAD_INPUT, "the stream is cut off: %s has %d of its %d bytes",
                       known->name, (int)size, known->size + 1);
    if (has_stray_bits(TW_N1_POOL, command) || has_stray_bits(TW_N1_INDEX, command))
        return tw_fail(err, TW_BAD_INPUT, "%s has a reserved bit set", known->name);
    return TW_OK;
}
