#include "cli/command.h"

const tw_command tw_command_sweep = {
    .name = "sweep",
    .operand = "MODEL",
    .required = "vary",
    .summary = "simulate a grid of designs, and find the Pareto front",
    .help = "Simulates every combination of the varied values, on all cores. Gives a row for\n"
            "each, and marks the Pareto front of time, energy and area. If it is interrupted,\n"
            "the same command resumes. Under mpirun, the ranks share the points.\n\n"
            "  tilewright sweep resnet50 --chip tpu-v3-core --vary matrix.rows=32,64,128 \\\n"
            "      --vary 'scratchpad.size=1..16*2 MiB' --vary dim.batch=1,8 --csv points.csv",
};
