#include "cli/command.h"

const tw_command tw_command_scalesim = {
    .name = "scalesim",
    .summary = "write SCALE-Sim's reports from SCALE-Sim's files",
    .help = "Takes the flags and files of SCALE-Sim v2 and v3, and writes its reports and traces,\n"
            "with its numbers. For physical figures, give the same files to 'sim'.\n\n"
            "  tilewright scalesim -c scale.cfg -t alexnet.csv -p results -s N\n"
            "  tilewright sim alexnet.csv --chip scale.cfg",
};
