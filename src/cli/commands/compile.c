#include "cli/command.h"

const tw_command tw_command_compile = {
    .name = "compile",
    .operand = "MODEL",
    .required = "emit out",
    .summary = "write the compiled program",
    .help = "Compiles and verifies MODEL, and writes the program to DIR.\n\n"
            "  tilewright compile resnet50 --chip tpu-v3-core --emit tile --out program\n"
            "  tilewright compile model.onnx --emit tape --out program",
};
