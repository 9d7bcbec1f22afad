// What the movement kernels call.
#pragma once

#include "layout.hpp"

namespace tilewright {

template <typename T> volatile tt_l1_ptr T *in_l1(uint32_t address) {
    return reinterpret_cast<volatile tt_l1_ptr T *>(address);
}

// The common arguments turn logical coordinates into the NoC's.
inline uint32_t noc_x_of(int32_t x) {
    return get_common_arg_val<uint32_t>(2 * x);
}
inline uint32_t noc_y_of(int32_t y) {
    return get_common_arg_val<uint32_t>(2 * y + 1);
}

inline uint32_t tensor_address(int number) {
    return get_arg_val<uint32_t>(2 + number);
}

// Logical cores, with both corners included.
struct Cores {
    int32_t x0, y0, x1, y1;

    static Cores self() {
        return {argument(0), argument(1), argument(0), argument(1)};
    }
    bool has_self() const {
        return x0 <= argument(0) && argument(0) <= x1 && y0 <= argument(1) && argument(1) <= y1;
    }
    uint32_t count() const {
        return (x1 - x0 + 1) * (y1 - y0 + 1);
    }
    uint32_t others() const {
        return count() - has_self();
    }
    uint64_t address(uint32_t l1) const {
        return get_noc_addr(noc_x_of(x0), noc_y_of(y0), l1);
    }

    // The corners follow the flow, which on NoC 1 is downward.
    uint64_t multicast_address(uint32_t l1) const {
        const Cores way = noc_index == 0 ? *this : Cores{x1, y1, x0, y0};
        return get_noc_multicast_addr(noc_x_of(way.x0), noc_y_of(way.y0), noc_x_of(way.x1),
                                      noc_y_of(way.y1), l1);
    }
};

// A tensor whose tiles go round the DRAM banks.
struct Interleaved {
    uint32_t address, page_bytes;
    Tiling tiling;

    uint64_t page_address(int32_t page) const {
        return dram_page_address(address, page_bytes, page);
    }
};

// A tensor in the cores' L1, in shards of `down` by `across` tiles.
struct Sharded {
    uint32_t address, page_bytes;
    Tiling tiling;
    int32_t down, across, grid_x;

    uint64_t page_address(int32_t page) const {
        const int32_t width = tiles_in(tiling.columns), row = page / width, column = page % width;
        const int32_t shard = row / down * ((width + across - 1) / across) + column / across;
        return get_noc_addr(noc_x_of(shard % grid_x), noc_y_of(shard / grid_x), in_shard(page));
    }
    uint32_t in_shard(int32_t page) const {
        const int32_t width = tiles_in(tiling.columns), row = page / width, column = page % width;
        return address + (row % down * across + column % across) * page_bytes;
    }
};

struct Slot {
    uint32_t address, page_bytes;
    Tiling tiling;
    uint32_t pages;

    INLINE uint32_t tile(int32_t element) const {
        return address + tiling.page(element) * page_bytes;
    }
};

// The slot that the producer has reserved, and the one that the consumer has waited for.
INLINE Slot back(Ring ring) {
    return {get_write_ptr(ring.index), ring.page_bytes, ring.tiling, ring.pages};
}
INLINE Slot front(Ring ring) {
    return {get_read_ptr(ring.index), ring.page_bytes, ring.tiling, ring.pages};
}

// The bytes of a slot from a block's first tile to its last.
struct Stretch {
    uint32_t start, bytes;
};

inline Stretch stretch(const Ring &ring, Block block, int32_t rows, int32_t columns) {
    if (rows < 1 || columns < 1)
        return {0, 0};
    const uint32_t first = ring.tiling.page(block.offset),
                   last = ring.tiling.page(block.at(rows - 1, columns - 1));
    return {first * ring.page_bytes, (last + 1 - first) * ring.page_bytes};
}

inline void fence() {
    noc_async_read_barrier();
    noc_async_write_barrier();
}

template <typename Tensor>
inline void read_tiles(const Tensor &tensor, Block from, Slot slot, Block to, int32_t rows,
                       int32_t columns) {
    for (int32_t row = 0; row < rows; row += 32) {
        int32_t page = tensor.tiling.page(from.at(row, 0));
        uint32_t l1 = slot.tile(to.at(row, 0));
        for (int32_t column = 0; column < columns; column += 32, l1 += tensor.page_bytes)
            noc_async_read(tensor.page_address(page++), l1, tensor.page_bytes);
    }
}

template <typename Tensor>
inline void write_tiles(Slot slot, Block from, const Tensor &tensor, Block to, int32_t rows,
                        int32_t columns) {
    for (int32_t row = 0; row < rows; row += 32) {
        int32_t page = tensor.tiling.page(to.at(row, 0));
        uint32_t l1 = slot.tile(from.at(row, 0));
        for (int32_t column = 0; column < columns; column += 32, l1 += tensor.page_bytes)
            noc_async_write(l1, tensor.page_address(page++), tensor.page_bytes);
    }
}

// From DRAM to the same place in this core's own shard.
inline void fetch_tiles(const Interleaved &home, Block block, const Sharded &shards, Block,
                        int32_t rows, int32_t columns) {
    for (int32_t row = 0; row < rows; row += 32) {
        int32_t page = home.tiling.page(block.at(row, 0));
        for (int32_t column = 0; column < columns; column += 32, page++)
            noc_async_read(home.page_address(page), shards.in_shard(page), home.page_bytes);
    }
}

// A load of the same place returns only once the processor's store has reached L1.
INLINE void await_store(uint32_t address) {
    const uint16_t stored = *in_l1<uint16_t>(address);
    asm volatile("" : : "r"(stored));
}

// The processor writes the first words, and the NoC doubles them until the slot is full.
SHARED void fill_slot(const Slot &slot, uint32_t word) {
    constexpr uint32_t seed = 256;
    const uint32_t bytes = slot.pages * slot.page_bytes;
    for (uint32_t i = 0; i < seed / 4; i++)
        in_l1<uint32_t>(slot.address)[i] = word;
    await_store(slot.address + seed - 4);
    for (uint32_t done = seed; done < bytes; done *= 2) {
        noc_async_read(Cores::self().address(slot.address), slot.address + done,
                       min_of(done, bytes - done));
        noc_async_read_barrier();
    }
}

inline void wait_for(uint32_t semaphore, int32_t count) {
    noc_semaphore_wait_min(in_l1<uint32_t>(semaphore), max_of(count, 0));
}

inline void increment(uint32_t semaphore, int32_t amount, Cores cores) {
    for (int32_t y = cores.y0; y <= cores.y1; y++)
        for (int32_t x = cores.x0; x <= cores.x1; x++)
            noc_semaphore_inc(Cores{x, y, x, y}.address(semaphore), amount);
}

// For a semaphore that only this core signals and that it never waits for.
inline void announce(uint32_t semaphore, uint32_t total, Cores cores) {
    noc_semaphore_set(in_l1<uint32_t>(semaphore), total);
    if (cores.count() > 1)
        noc_semaphore_set_multicast(semaphore, cores.multicast_address(semaphore), cores.others());
    else
        noc_semaphore_set_remote(semaphore, cores.address(semaphore));
    noc_async_writes_flushed();
}

} // namespace tilewright
