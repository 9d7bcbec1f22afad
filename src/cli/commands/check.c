#include "cli/command.h"

const tw_command tw_command_check = {
    .name = "check",
    .operand = "MODEL",
    .required = "chip",
    .summary = "compare a chip's values with the host's, layer by layer",
    .help = "Runs MODEL on the host and through the chip's program, on the given inputs or on\n"
            "seeded ones, and shows the error by layer. Exits with 1 if an error is above the\n"
            "tolerance, which by default follows the coarsest number format in use.\n\n"
            "  tilewright check resnet50 --chip tpu-v3-core --numerics f32\n"
            "  tilewright check model.onnx --chip tpu-v3-core --program edited.tile",
};
