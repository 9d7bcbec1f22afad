#include "cli/command.h"

const tw_command tw_command_disasm = {
    .name = "disasm",
    .operand = "FILE",
    .required = "chip",
    .summary = "print a chip's instructions or commands as text",
    .help = "Prints text that assembles to the same bytes.\n\n"
            "  tilewright disasm program.hex --chip vtpu\n"
            "  tilewright disasm commands.bin --chip catalyst-n1",
};
