#include "cli/command.h"

const tw_command tw_command_compare = {
    .name = "compare",
    .operand = "MODEL",
    .required = "chip",
    .summary = "simulate one model on several chips, side by side",
    .help = "Simulates MODEL on each chip, and shows time, traffic, energy and area together.\n\n"
            "  tilewright compare resnet50 --chip tpu-v2 --chip tpu-v3 --chip my-npu.yaml",
};
