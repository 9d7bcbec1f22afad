#include "targets/n1/commands.h"

tw_status tw_n1_check_command(const uint8_t *command, size_t size, tw_error *err) {
    const tw_n1_command *known = command[0] < TW_N1_OPCODES ? &tw_n1_commands[command[0]] : NULL;
    if (!known || !known->name)
        return tw_fail(err, TW_BAD_INPUT, "unknown opcode 0x%02X", command[0]);
    if (size <= (size_t)known->size)
        return tw_fail(err, TW_BAD_INPUT, "the stream is cut off: %s has %d of its %d bytes",
                       known->name, (int)size, known->size + 1);
    enum { POOL_FLAGS = 4, POOL_RESERVED = 0x03, INDEX_WORD = 6, INDEX_RESERVED = 0x30 };
    if ((command[0] == TW_N1_POOL && command[POOL_FLAGS] & POOL_RESERVED) ||
        (command[0] == TW_N1_INDEX && command[INDEX_WORD] & INDEX_RESERVED))
        return tw_fail(err, TW_BAD_INPUT, "%s has a reserved bit set", known->name);
    return TW_OK;
}
