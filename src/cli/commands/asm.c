#include "cli/command.h"

const tw_command tw_command_asm = {
    .name = "asm",
    .operand = "FILE.s",
    .summary = "assemble a vTPU program",
    .help = "Assembles FILE.s into words, and warns of whatever the language ignores. With no\n"
            "file to write, it only looks for errors.\n\n"
            "  tilewright asm kernel.s --chip vtpu --hex kernel.hex --listing kernel.lst",
};
