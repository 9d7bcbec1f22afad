// The tables that describe a model. model.cpp fills them, and main.cpp runs them.
#pragma once

#include <cstdint>
#include <initializer_list>

namespace tilewright {

template <typename T> using List = std::initializer_list<T>;

enum class Architecture { wormhole, blackhole };
enum class Fidelity { LoFi, HiFi2, HiFi3, HiFi4 };
enum class Format { f32, bf16, bfp8, bfp4 };
enum class Engine { dm0, dm1, compute };

// Shard s, counting by rows, is at `address` in the L1 of core (s % grid_x, s / grid_x).
struct Shards {
    uint32_t rows, columns, grid_x, address;
};

// A matrix of tiles. Without shards it is interleaved over the DRAM banks.
struct Tensor {
    int id;
    const char *name;
    Format format;
    uint32_t elements, columns;
    Shards shards = {};
    const char *values = nullptr; // a file of row-major f32
};

// Its index is its place in the stage's list.
struct CircularBuffer {
    Format format;
    uint32_t pages, address;
    bool unpacks_to_dst; // which keeps all of an f32's bits
};

struct Rectangle {
    uint32_t x0, y0, x1, y1;
};

struct Core {
    uint32_t x, y;
    List<int32_t> arguments;
};

struct Launch {
    const char *source;
    Engine engine;
    int noc = 0;
    List<Rectangle> rectangles;
    List<int> tensors;
    List<Core> cores;
};

// One Metalium program.
struct Stage {
    const char *layer;
    uint32_t grid_x, grid_y, semaphores;
    bool f32_dst, all_dst;
    List<CircularBuffer> circular_buffers;
    List<Launch> launches;
};

struct Output {
    int number;
    const char *name;
    int tensor;
    const char *expected;
};

struct Model {
    Architecture architecture;
    Fidelity fidelity;
    uint32_t first_l1_byte;
    double tolerance; // as a share of an output's largest magnitude
    List<Tensor> tensors;
    List<const Stage *> stages;
    List<Output> outputs;
};

extern const Model model;

} // namespace tilewright
