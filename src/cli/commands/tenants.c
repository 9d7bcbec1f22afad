#include "cli/command.h"

const tw_command tw_command_tenants = {
    .name = "tenants",
    .operand = "REQUESTS.csv",
    .required = "chip",
    .summary = "time several models that share one chip",
    .help = "Runs requests for models and TOGs on partitions of the chip's cores, which share\n"
            "its DRAM. Prints response and turnaround times, with percentiles. A row with a\n"
            "rate (a second) and a count stands for Poisson arrivals:\n\n"
            "  model,partition,arrival_ms,rate,count,batch_dim\n"
            "  resnet50,0,0,500,100,batch\n"
            "  bert-base,1,2.5\n\n"
            "  tilewright tenants requests.csv --chip tpu-v3 --partitions 1,1 --max-batch 4",
};
