#include "snn/n1/commands.h"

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
