// Runs the model on device 0, writes its outputs, and compares them with the expected ones.
// Usage: host [PROJECT_FOLDER]
#include "model.hpp"
#include "tiles.hpp"

#include <tt-metalium/allocator.hpp>
#include <tt-metalium/device.hpp>
#include <tt-metalium/host_api.hpp>

#include <cstdio>
#include <filesystem>
#include <fstream>
#include <map>
#include <stdexcept>

namespace tilewright {
namespace {

namespace metal = tt::tt_metal;
using Path = std::filesystem::path;

struct Placed {
    const Tensor *tensor;
    std::shared_ptr<metal::Buffer> buffer;
};

using Tensors = std::map<int, Placed>;

void require(bool holds, const std::string &otherwise) {
    if (!holds)
        throw std::runtime_error(otherwise);
}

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

void check_device(metal::IDevice *device) {
    require(device->arch() == (model.architecture == Architecture::blackhole
                                   ? tt::ARCH::BLACKHOLE
                                   : tt::ARCH::WORMHOLE_B0),
            "the model was compiled for another kind of chip");
    const auto first_free = device->allocator()->get_base_allocator_addr(metal::HalMemType::L1);
    require(
        first_free <= model.first_l1_byte,
        "free L1 starts later than the model assumes; compile it with a scratchpad.reserved of " +
            std::to_string(first_free));
    const CoreCoord grid = device->compute_with_storage_grid_size();
    for (const Stage *stage : model.stages)
        require(stage->grid_x <= grid.x && stage->grid_y <= grid.y,
                std::string("layer ") + stage->layer + " needs more cores than the chip has");
}

// The first `count` cores, by rows.
CoreRangeSet first_cores(uint32_t count, uint32_t width) {
    std::vector<CoreRange> ranges;
    if (count >= width)
        ranges.emplace_back(CoreCoord(0, 0), CoreCoord(width - 1, count / width - 1));
    if (count % width)
        ranges.emplace_back(CoreCoord(0, count / width),
                            CoreCoord(count % width - 1, count / width));
    return CoreRangeSet(ranges);
}

// tilewright has planned all of L1, so buffers there take their addresses as given.
std::shared_ptr<metal::Buffer> create_buffer(metal::IDevice *device, const Tensor &tensor) {
    const Pages pages(tensor);
    const uint32_t page = page_bytes(tensor.format), each = pages.down * pages.across;
    if (!tensor.shards.rows)
        return metal::CreateBuffer(
            metal::InterleavedBufferConfig{.device = device,
                                           .size = pages.count() * page,
                                           .page_size = page,
                                           .buffer_type = metal::BufferType::DRAM});
    // The pages come shard by shard, which to Metalium is one column of tiles, cut by height.
    const metal::ShardSpecBuffer shards(first_cores(pages.shards, tensor.shards.grid_x),
                                        {each * 32, 32}, metal::ShardOrientation::ROW_MAJOR,
                                        {32, 32}, {pages.shards * each, 1});
    return metal::CreateBuffer(metal::ShardedBufferConfig{.device = device,
                                                          .size = pages.count() * page,
                                                          .page_size = page,
                                                          .shard_parameters = shards},
                               metal::DeviceAddr{tensor.shards.address});
}

// Tensors in DRAM start as zeros, as kernels count on their padding.
Tensors load_tensors(metal::IDevice *device, const Path &folder) {
    Tensors tensors;
    for (const Tensor &tensor : model.tensors) {
        const auto buffer = create_buffer(device, tensor);
        tensors[tensor.id] = {&tensor, buffer};
        if (!tensor.values && tensor.shards.rows)
            continue;
        auto words =
            to_pages(tensor, tensor.values ? read_values(folder / tensor.values, tensor.elements)
                                           : std::vector<float>());
        metal::EnqueueWriteBuffer(device->command_queue(), buffer, words, true);
    }
    return tensors;
}

metal::KernelHandle create_kernel(metal::Program &program, const Stage &stage, const Launch &launch,
                                  const Path &folder) {
    std::vector<CoreRange> ranges;
    for (const Rectangle &each : launch.rectangles)
        ranges.emplace_back(CoreCoord(each.x0, each.y0), CoreCoord(each.x1, each.y1));
    const std::string source = (folder / launch.source).string();
    if (launch.engine != Engine::compute)
        return metal::CreateKernel(
            program, source, CoreRangeSet(ranges),
            metal::DataMovementConfig{.processor = launch.engine == Engine::dm0
                                                       ? metal::DataMovementProcessor::RISCV_0
                                                       : metal::DataMovementProcessor::RISCV_1,
                                      .noc = launch.noc ? metal::NOC::NOC_1 : metal::NOC::NOC_0});
    constexpr MathFidelity fidelities[] = {MathFidelity::LoFi, MathFidelity::HiFi2,
                                           MathFidelity::HiFi3, MathFidelity::HiFi4};
    std::vector<UnpackToDestMode> modes;
    for (const CircularBuffer &each : stage.circular_buffers)
        modes.push_back(each.unpacks_to_dst ? UnpackToDestMode::UnpackToDestFp32
                                            : UnpackToDestMode::Default);
    modes.resize(32, UnpackToDestMode::Default);
    return metal::CreateKernel(
        program, source, CoreRangeSet(ranges),
        metal::ComputeConfig{.math_fidelity = fidelities[static_cast<int>(model.fidelity)],
                             .fp32_dest_acc_en = stage.f32_dst,
                             .dst_full_sync_en = stage.all_dst,
                             .unpack_to_dest_mode = modes});
}

// A NoC x and a NoC y for each logical coordinate. Shards may lie outside a stage's grid.
std::vector<uint32_t> noc_coordinates(metal::IDevice *device) {
    const CoreCoord grid = device->compute_with_storage_grid_size();
    std::vector<uint32_t> words;
    for (size_t i = 0; i < std::max(grid.x, grid.y); i++) {
        const CoreCoord core = device->worker_core_from_logical_core(
            CoreCoord(std::min(i, grid.x - 1), std::min(i, grid.y - 1)));
        words.push_back(core.x);
        words.push_back(core.y);
    }
    return words;
}

void run_stage(metal::IDevice *device, const Stage &stage, const Tensors &tensors,
               const Path &folder) {
    constexpr tt::DataFormat formats[] = {tt::DataFormat::Float32, tt::DataFormat::Float16_b,
                                          tt::DataFormat::Bfp8_b, tt::DataFormat::Bfp4_b};
    metal::Program program = metal::CreateProgram();
    const CoreRangeSet grid = first_cores(stage.grid_x * stage.grid_y, stage.grid_x);
    std::vector<std::shared_ptr<metal::Buffer>> storage;
    for (const CircularBuffer &each : stage.circular_buffers) {
        const auto index = static_cast<uint8_t>(storage.size());
        const uint32_t size = each.pages * page_bytes(each.format);
        storage.push_back(metal::CreateBuffer(
            metal::InterleavedBufferConfig{.device = device,
                                           .size = size,
                                           .page_size = size,
                                           .buffer_type = metal::BufferType::L1},
            metal::DeviceAddr{each.address}));
        metal::CreateCircularBuffer(
            program, grid,
            metal::CircularBufferConfig(size, {{index, formats[static_cast<int>(each.format)]}})
                .set_page_size(index, page_bytes(each.format))
                .set_globally_allocated_address(*storage.back()));
    }
    for (uint32_t i = 0; i < stage.semaphores; i++)
        require(metal::CreateSemaphore(program, grid, 0) == i,
                "semaphores are not numbered in order");
    for (const Launch &launch : stage.launches) {
        const metal::KernelHandle kernel = create_kernel(program, stage, launch, folder);
        if (launch.engine != Engine::compute)
            metal::SetCommonRuntimeArgs(program, kernel, noc_coordinates(device));
        for (const Core &core : launch.cores) {
            std::vector<uint32_t> words{core.x, core.y};
            for (const int tensor : launch.tensors)
                words.push_back(tensors.at(tensor).buffer->address());
            words.insert(words.end(), core.arguments.begin(), core.arguments.end());
            metal::SetRuntimeArgs(program, kernel, CoreCoord(core.x, core.y), words);
        }
    }
    metal::EnqueueProgram(device->command_queue(), program, false);
    metal::Finish(device->command_queue());
}

bool check_output(metal::IDevice *device, const Output &output, const Placed &placed,
                  const Path &folder) {
    std::vector<uint32_t> words;
    metal::EnqueueReadBuffer(device->command_queue(), placed.buffer, words, true);
    const std::vector<float> got = from_pages(*placed.tensor, words),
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

bool run(metal::IDevice *device, const Path &folder) {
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
    auto *device = tt::tt_metal::CreateDevice(0);
    const bool agrees =
        tilewright::run(device, std::filesystem::absolute(argc > 1 ? argv[1] : "."));
    return tt::tt_metal::CloseDevice(device) && agrees ? 0 : 1;
} catch (const std::exception &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
}
