// Every host call that depends on TT-Metalium's version; these are for 0.59.0.
#pragma once

#include "model.hpp"
#include "tiles.hpp"

#include <tt-metalium/allocator.hpp>
#include <tt-metalium/device.hpp>
#include <tt-metalium/host_api.hpp>

#include <filesystem>
#include <map>
#include <stdexcept>

#ifdef SLOW_DISPATCH
// From tt_metal.hpp, which includes a header that conda-forge's package lacks.
namespace tt::tt_metal::detail {
void WriteToBuffer(Buffer &buffer, stl::Span<const uint8_t> bytes);
void ReadFromBuffer(Buffer &buffer, uint8_t *bytes, bool shard_order);
void LaunchProgram(IDevice *device, Program &program, bool waits, bool forces_slow_dispatch);
} // namespace tt::tt_metal::detail
#endif

namespace tilewright {

namespace metal = tt::tt_metal;
using Device = metal::IDevice;
using Path = std::filesystem::path;

struct Placed {
    const Tensor *tensor;
    std::shared_ptr<metal::Buffer> buffer;
};

using Tensors = std::map<int, Placed>;

inline Device *open_device() {
    return metal::CreateDevice(0);
}

inline bool close_device(Device *device) {
    return metal::CloseDevice(device);
}

#ifdef SLOW_DISPATCH // a simulator has no command queue

inline void write_pages(Device *, const Placed &to, std::vector<uint32_t> words) {
    metal::detail::WriteToBuffer(
        *to.buffer, {reinterpret_cast<const uint8_t *>(words.data()), 4 * words.size()});
}

inline std::vector<uint32_t> read_pages(Device *, const Placed &from) {
    std::vector<uint32_t> words(from.buffer->size() / 4);
    metal::detail::ReadFromBuffer(*from.buffer, reinterpret_cast<uint8_t *>(words.data()), false);
    return words;
}

inline void launch_and_wait(Device *device, metal::Program &program) {
    metal::detail::LaunchProgram(device, program, true, false);
}

#else

inline void write_pages(Device *device, const Placed &to, std::vector<uint32_t> words) {
    metal::EnqueueWriteBuffer(device->command_queue(), to.buffer, words, true);
}

inline std::vector<uint32_t> read_pages(Device *device, const Placed &from) {
    std::vector<uint32_t> words;
    metal::EnqueueReadBuffer(device->command_queue(), from.buffer, words, true);
    return words;
}

inline void launch_and_wait(Device *device, metal::Program &program) {
    metal::EnqueueProgram(device->command_queue(), program, false);
    metal::Finish(device->command_queue());
}

#endif

inline void require(bool holds, const std::string &otherwise) {
    if (!holds)
        throw std::runtime_error(otherwise);
}

inline void check_device(Device *device) {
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
inline CoreRangeSet first_cores(uint32_t count, uint32_t width) {
    std::vector<CoreRange> ranges;
    if (count >= width)
        ranges.emplace_back(CoreCoord(0, 0), CoreCoord(width - 1, count / width - 1));
    if (count % width)
        ranges.emplace_back(CoreCoord(0, count / width),
                            CoreCoord(count % width - 1, count / width));
    return CoreRangeSet(ranges);
}

// tilewright has planned all of L1, so buffers there take their addresses as given.
inline std::shared_ptr<metal::Buffer> create_buffer(Device *device, const Tensor &tensor) {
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

inline metal::KernelHandle create_kernel(metal::Program &program, const Stage &stage,
                                         const Launch &launch, const Path &folder) {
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
inline std::vector<uint32_t> noc_coordinates(Device *device) {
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

inline void run_stage(Device *device, const Stage &stage, const Tensors &tensors,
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
    launch_and_wait(device, program);
}

} // namespace tilewright
