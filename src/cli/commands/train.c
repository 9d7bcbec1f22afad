#include "cli/command.h"

const tw_command tw_command_train = {
    .name = "train",
    .operand = "MODEL",
    .required = "input labels out",
    .summary = "train an ONNX model's weights on the host",
    .help =
        "Trains the model on rows of examples and writes it again with the new weights.\n"
        "A checkpoint is saved after each epoch and on Ctrl-C, and --resume goes on from it.\n\n"
        "  tilewright train cnn.onnx --input x.npy --labels y.npy --epochs 5 --out done.onnx\n"
        "  tilewright train cnn.onnx --input x.npy --labels y.npy --optimiser sgd --rate 0.05 \\\n"
        "      --test-input tx.npy --test-labels ty.npy --out done.onnx",
};
