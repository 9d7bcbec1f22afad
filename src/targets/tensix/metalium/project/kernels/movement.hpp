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
    const Ring &ring;
    uint32_t address;

    uint32_t tile(int32_t element) const {
        return address + ring.tiling.page(element) * ring.page_bytes;
    }
    uint32_t element_bytes() const {
        return ring.page_bytes / 1024;
    }
    uint32_t element(int32_t at) const {
        return tile(at) + ring.tiling.place(at) * element_bytes();
    }
};

// The slot that the producer has reserved, and the one that the consumer has waited for.
inline Slot back(const Ring &ring) {
    return {ring, get_write_ptr(ring.index)};
}
inline Slot front(const Ring &ring) {
    return {ring, get_read_ptr(ring.index)};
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
inline void write_tiles(const Tensor &tensor, Block to, Slot slot, Block from, int32_t rows,
                        int32_t columns) {
    for (int32_t row = 0; row < rows; row += 32) {
        int32_t page = tensor.tiling.page(to.at(row, 0));
        uint32_t l1 = slot.tile(from.at(row, 0));
        for (int32_t column = 0; column < columns; column += 32, l1 += tensor.page_bytes)
            noc_async_write(l1, tensor.page_address(page++), tensor.page_bytes);
    }
}

// From DRAM to the same place in this core's own shard.
inline void fetch_tiles(const Interleaved &home, const Sharded &shards, Block block, int32_t rows,
                        int32_t columns) {
    for (int32_t row = 0; row < rows; row += 32) {
        int32_t page = home.tiling.page(block.at(row, 0));
        for (int32_t column = 0; column < columns; column += 32, page++)
            noc_async_read(home.page_address(page), shards.in_shard(page), home.page_bytes);
    }
}

// Elements are f32 or bf16. Narrowing rounds to even.
inline void move_element(uint32_t to, uint32_t to_bytes, uint32_t from, uint32_t from_bytes) {
    const uint32_t word =
        from_bytes == 4 ? *in_l1<uint32_t>(from) : uint32_t{*in_l1<uint16_t>(from)} << 16;
    const bool is_nan = (word & 0x7fffffff) > 0x7f800000;
    if (to_bytes == 4)
        *in_l1<uint32_t>(to) = word;
    else
        *in_l1<uint16_t>(to) = is_nan ? 0x7fc0 : (word + 0x7fff + (word >> 16 & 1)) >> 16;
}

// The NoC needs both ends of a transfer aligned alike, so single elements pass through a spare
// page, at the places that they have in the tensor's tile.
template <typename Tensor>
void read_elements(const Tensor &tensor, Block from, Slot slot, Block to, int32_t rows,
                   int32_t columns, const Ring &spare) {
    const uint32_t copy = get_write_ptr(spare.index), size = slot.element_bytes();
    int32_t held = -1;
    for (int32_t first = 0; first < columns; first += 32)
        for (int32_t row = 0; row < rows; row++)
            for (int32_t column = first; column < min_of(first + 32, columns); column++) {
                const int32_t element = from.at(row, column);
                if (tensor.tiling.page(element) != held) {
                    held = tensor.tiling.page(element);
                    noc_async_read(tensor.page_address(held), copy, tensor.page_bytes);
                    noc_async_read_barrier();
                }
                move_element(slot.element(to.at(row, column)), size,
                             copy + tensor.tiling.place(element) * size, size);
            }
}

template <typename Tensor>
void write_elements(const Tensor &tensor, Block to, Slot slot, Block from, int32_t rows,
                    int32_t columns, const Ring &spare) {
    const uint32_t copy = get_write_ptr(spare.index), size = tensor.page_bytes / 1024;
    for (int32_t row = 0; row < rows; row++)
        for (int32_t column = 0; column < columns;) {
            const int32_t page = tensor.tiling.page(to.at(row, column));
            const uint32_t start = tensor.tiling.place(to.at(row, column)) * size;
            uint32_t end = start;
            for (; column < columns && tensor.tiling.page(to.at(row, column)) == page &&
                   tensor.tiling.place(to.at(row, column)) * size == end;
                 column++, end += size)
                move_element(copy + end, size, slot.element(from.at(row, column)),
                             slot.element_bytes());
            noc_async_write(copy + start, tensor.page_address(page) + start, end - start);
            noc_async_writes_flushed();
        }
}

inline void clear(Slot slot) {
    for (uint32_t i = 0; i < slot.ring.pages * slot.ring.page_bytes / 4; i++)
        in_l1<uint32_t>(slot.address)[i] = 0;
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
