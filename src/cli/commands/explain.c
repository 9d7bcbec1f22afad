#include "cli/command.h"

const tw_command tw_command_explain = {
    .name = "explain",
    .operand = "MODEL",
    .required = "chip",
    .summary = "say why layers take their time, and what would help",
    .help =
        "Times MODEL on the chip, and shows for its costliest layers, or those of --layer: the\n"
        "shape, the schedule, where each operand lives, the way from the roofline to the cycles,\n"
        "and the resources that would help most if doubled.\n\n"
        "  tilewright explain resnet50 --chip tpu-v3-core\n"
        "  tilewright explain mobilenet-v2 --chip edge-npu --layer '*depthwise*'",
};
