#include "cli/command.h"

const tw_command tw_command_inspect = {
    .name = "inspect",
    .operand = "MODEL",
    .summary = "describe a model",
    .help = "Lists a model's inputs, outputs and operators, and counts its weights and MACs.\n\n"
            "  tilewright inspect model.onnx --dim batch=1",
};
