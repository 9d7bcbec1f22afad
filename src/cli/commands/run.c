#include "cli/command.h"

const tw_command tw_command_run = {
    .name = "run",
    .operand = "MODEL",
    .required = "out",
    .summary = "compute a model's outputs, on the host or through a chip's program",
    .help = "Computes the outputs and writes them to DIR/output_K.npy, in the model's order.\n"
            "With --chip it executes the compiled program, and rounds as the chip does.\n\n"
            "  tilewright run model.onnx --input image.npy --out results\n"
            "  tilewright run model.onnx --input x=x.npy --chip tpu-v3-core --out results",
};
