#include "cli/command.h"

const tw_command tw_command_sim = {
    .name = "sim",
    .operand = "MODEL",
    .required = "chip",
    .summary = "compile, verify and time a model on a chip",
    .help = "Compiles MODEL for the chip, verifies the program and times it. Prints the\n"
            "totals, and then the costliest layers with their cycles, utilisation and limit.\n\n"
            "  tilewright sim resnet50 --chip tpu-v3-core\n"
            "  tilewright sim bert.onnx --dim batch=8 --chip my-npu.yaml --report bert.html\n"
            "  tilewright sim gemm:4096x4096x4096 --chip tpu-v3 --set 'dram.bandwidth=100 GB/s'",
};
