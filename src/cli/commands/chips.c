#include "cli/command.h"

const tw_command tw_command_chips = {
    .name = "chips",
    .operand = "[NAME]",
    .summary = "list the preset chips, or print one",
    .help = "Lists the presets. Given a preset or a chip file, prints all its keys as YAML,\n"
            "which is a good start for a chip of your own.\n\n"
            "  tilewright chips tpu-v3-core --set cores=4 > my-npu.yaml",
};
