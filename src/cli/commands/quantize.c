#include "cli/command.h"

const tw_command tw_command_quantize = {
    .name = "quantize",
    .operand = "MODEL",
    .required = "input out",
    .summary = "make an ONNX model int8, calibrated on sample inputs",
    .help = "Runs the model on the samples to find the range of each activation, and writes it as\n"
            "standard QDQ ONNX, with int8 weights that have a scale for each output channel.\n\n"
            "  tilewright quantize cnn.onnx --input samples.npy --out cnn-int8.onnx\n"
            "  tilewright quantize cnn.onnx --input samples.npy --percentile 99.99 --skip fc \\\n"
            "      --out cnn-int8.onnx",
};
