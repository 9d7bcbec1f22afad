// Runs the model on device 0, writes its outputs, and compares them with the expected ones.
// Usage: host [PROJECT_FOLDER]
#include "metalium.hpp"

#include <cstdio>
#include <cstdlib>
#include <fstream>

namespace tilewright {
namespace {

std::vector<float> read_values(const Path &path, uint32_t count) {
    std::vector<float> values(count);
    const size_t size = values.size() * sizeof(float);
    require(std::filesystem::file_size(path) == size,
            path.string() + " does not hold " + std::to_string(count) + " f32 values");
    require(std::ifstream(path, std::ios::binary)
                .read(reinterpret_cast<char *>(values.data()), size)
                .good(),
            "cannot read " + path.string());
    return values;
}

// Tensors in DRAM start as zeros, as kernels count on their padding.
Tensors load_tensors(Device *device, const Path &folder) {
    Tensors tensors;
    for (const Tensor &tensor : model.tensors) {
        const Placed &placed = tensors[tensor.id] = {&tensor, create_buffer(device, tensor)};
        if (!tensor.values && tensor.shards.rows)
            continue;
        write_pages(device, placed,
                    to_pages(tensor, tensor.values
                                         ? read_values(folder / tensor.values, tensor.elements)
                                         : std::vector<float>()));
    }
    return tensors;
}

bool check_output(Device *device, const Output &output, const Placed &placed, const Path &folder) {
    const std::vector<float> got = from_pages(*placed.tensor, read_pages(device, placed)),
                             expected = read_values(folder / output.expected, got.size());
    const Path path = folder / "data" / ("output_" + std::to_string(output.number) + ".f32");
    require(std::ofstream(path, std::ios::binary)
                .write(reinterpret_cast<const char *>(got.data()), got.size() * sizeof(float))
                .flush()
                .good(),
            "cannot write " + path.string());
    double error = 0, largest = 0;
    for (size_t i = 0; i < got.size(); i++) {
        if (std::isfinite(expected[i]))
            largest = std::max<double>(largest, std::fabs(expected[i]));
        if (got[i] != expected[i] && !(std::isnan(got[i]) && std::isnan(expected[i])))
            error = std::max<double>(error, std::isnan(got[i] - expected[i])
                                                ? INFINITY
                                                : std::fabs(got[i] - expected[i]));
    }
    const bool agrees = error <= model.tolerance * largest;
    std::printf("%s: %s, with an error of %g where %g is allowed\n", output.name,
                agrees ? "agrees" : "DIFFERS", error, model.tolerance * largest);
    return agrees;
}

bool run(Device *device, const Path &folder) {
    check_device(device);
    const Tensors tensors = load_tensors(device, folder);
    for (const Stage *stage : model.stages)
        run_stage(device, *stage, tensors, folder);
    bool agrees = true;
    for (const Output &output : model.outputs)
        agrees &= check_output(device, output, tensors.at(output.tensor), folder);
    return agrees;
}

} // namespace
} // namespace tilewright

int main(int argc, char **argv) try {
    auto *device = tilewright::open_device();
    const bool agrees =
        tilewright::run(device, std::filesystem::absolute(argc > 1 ? argv[1] : "."));
    return tilewright::close_device(device) && agrees ? 0 : 1;
} catch (const std::exception &error) {
    std::fprintf(stderr, "%s\n", error.what());
    std::fflush(nullptr);
    std::_Exit(2); // Metalium aborts at exit if its device is still open
}
