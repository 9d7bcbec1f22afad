// A functional model of a Tensix chip, behind the TT-Metalium calls that emitted projects make. It
// has no timing, and stops at any use of those calls that would hang a card or give wrong numbers.
#pragma once

#include "kernel_api.hpp"

#include <array>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace mock {

constexpr uint32_t tile_elements = 1024, semaphore_base = 1024;

enum class Format { f32, bf16, bfp8, bfp4 };
enum Engine { dm0, dm1, compute, engine_count };
using Tile = std::array<float, tile_elements>; // row-major

struct CircularBuffer {
    Format format;
    uint32_t address, pages, page_bytes;
    uint32_t pushed = 0, popped = 0;
    uint32_t reserved = 0, awaited = 0; // pages that the producer and the consumer may touch
    bool is_held = false;               // the compute kernel has pushed all of it
};

struct ComputeMode {
    bool f32_dst = false, all_dst = false;
    int phases = 0;
    uint32_t unpacks_to_dst = 0; // a bit for each circular buffer
};

struct Kernel {
    std::string source;
    Engine engine;
    int noc;
    ComputeMode mode;
    std::vector<uint32_t> common_arguments;
    std::map<int, std::vector<uint32_t>> arguments; // by core
};

struct Stage {
    std::vector<Kernel> kernels;
    std::map<int, std::map<uint32_t, CircularBuffer>> buffers; // by core and index
    uint32_t semaphores = 0;
};

using Requests = std::vector<std::function<void()>>;

// The engine that is running.
struct Thread {
    Stage *stage;
    const Kernel *kernel;
    int core;
    // Each happens as late as it may. A write first departs, which reads its source, and then
    // lands.
    Requests reads = {}, departures = {}, landings = {};
    bool has_writes = false, has_atomics = false; // that no barrier has awaited
    // Pages that the packer may still be writing. It is done with them at its next push, and the
    // unpacker knows that once it has waited for that buffer.
    std::set<std::pair<uint32_t, uint32_t>> packing = {}, packed = {};
    uint32_t last_pushed = ~0U;
};

struct Chip {
    bool is_blackhole;
    uint32_t grid_x, grid_y, first_free, l1_bytes;
    std::vector<uint8_t> dram;

    uint32_t noc_x(uint32_t x) const {
        return is_blackhole ? x + (x < 7 ? 1 : 3) : x + 18;
    }
    uint32_t noc_y(uint32_t y) const {
        return y + (is_blackhole ? 2 : 18);
    }
};

Chip &chip();
Thread &self();

// A kernel's L1 addresses are pointers, so each core has a window below 4 GiB.
uint32_t pointer(int core, uint32_t address);
uint8_t *l1(int core, uint32_t address, uint32_t bytes);

void require(bool holds, const char *rule);
void wait_until(const std::function<bool()> &holds);
void complete(Requests &requests);
void run(Stage &stage);

CircularBuffer &circular_buffer(uint32_t index);
Tile read_tile(Format format, const uint8_t *page);
void write_tile(Format format, const Tile &tile, uint8_t *page);
float rounded_to_bf16(float value);

} // namespace mock
