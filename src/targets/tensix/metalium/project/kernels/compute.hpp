// What the compute kernels call. `d` is a tile of Dst.
#pragma once

#include "layout.hpp"
#include "map.hpp"

namespace tilewright {

// All but its offset is in its type. In a long kernel, the compiler would else keep rings in
// memory.
template <const Ring &ring, int32_t row_stride, int32_t column_stride> struct Operand {
    static constexpr uint32_t buffer = ring.index;
    int32_t offset;

    // `segment` is the offset of a part of a row that lies across tiles.
    INLINE Tile tile(int32_t row, int32_t column, int32_t segment = 0) const {
        constexpr Tiling tiling = ring.tiling;
        const int32_t element = offset + row * row_stride + column * column_stride + segment;
        return {buffer, static_cast<uint32_t>(tiling.page(element))};
    }

    // The same for a formula. Left alone, the compiler would work out the pages of all its operands
    // ahead and keep them on the stack, for which Wormhole's unpack processor has 650 bytes.
    INLINE Tile at(int32_t row, int32_t column, int32_t segment = 0) const {
        asm volatile("" : "+r"(row), "+r"(column));
        return tile(row, column, segment);
    }
};

constexpr uint32_t no_mirror = ~0U;

// Also gives up Dst. A mirror is a copy that later formulas can read back.
SHARED void store(uint32_t d, Tile tile, uint32_t mirror = no_mirror) {
    tile_regs_commit();
    tile_regs_wait();
    pack_for(tile.buffer);
    pack(d, tile);
    if (mirror != no_mirror)
        pack(d, {mirror, tile.page});
    tile_regs_release();
}

// Keeps a buffer full for the whole kernel. Its packer and unpacker then both count from its start.
INLINE void hold(uint32_t buffer, uint32_t pages) {
    cb_reserve_back(buffer, pages);
    cb_push_back(buffer, pages);
    cb_wait_front(buffer, pages);
}

// Stops the unpacker until all that went before is packed, by passing a page through an empty
// buffer.
SHARED void await_packer(uint32_t empty) {
    hold(empty, 1);
    cb_pop_front(empty, 1);
}

SHARED void push_tile(uint32_t d, uint32_t buffer) {
    cb_reserve_back(buffer, 1);
    store(d, {buffer, 0});
    cb_push_back(buffer, 1);
    cb_wait_front(buffer, 1);
}

// Only the unpacker transposes, so the tile goes out of Dst and back.
SHARED void transpose(uint32_t d, uint32_t empty) {
    push_tile(d, empty);
    tile_regs_acquire();
    load_transposed(d, {empty, 0});
    cb_pop_front(empty, 1);
}

// A tile that stays at the front of its buffer for the whole kernel.
INLINE void make_constant(uint32_t buffer, Number number) {
    tile_regs_acquire();
    fill(0, number);
    push_tile(0, buffer);
}

// Products. Dst holds a sub-block of sums, which the packer writes to c or adds to it.

enum class B { plain, transposed };

template <B form, typename Left, typename Right>
INLINE void sum_sub_block(Left a, Right b, int32_t row, int32_t column, uint32_t high,
                          uint32_t wide, int32_t k) {
    if constexpr (form == B::plain) {
        const SubBlock shape{high, wide, a.tile(32, 0).page - a.tile(0, 0).page};
        begin_sub_block(a.buffer, b.buffer, shape);
        for (int32_t i = 0; i < k; i += 32)
            add_to_sub_block(a.tile(row, i), b.tile(i, column), shape);
    } else {
        begin_transposed_products(a.buffer, b.buffer);
        for (uint32_t d = 0; d < high * wide; d++)
            for (int32_t i = 0; i < k; i += 32)
                add_transposed_product(d, a.tile(row + d / wide * 32, i),
                                       b.tile(column + d % wide * 32, i));
    }
}

template <int32_t sub_m, int32_t sub_n, B form, typename Left, typename Right, typename Sums>
INLINE void multiply(Left a, Right b, Sums c, int32_t m, int32_t n, int32_t k, bool accumulate) {
    unpack_for_products(a.buffer, b.buffer);
    pack_for(c.buffer);
    pack_adds(accumulate);
    for (int32_t row = 0; row < m; row += sub_m * 32)
        for (int32_t column = 0; column < n; column += sub_n * 32) {
            const int32_t high = min_of(sub_m, tiles_in(m - row)),
                          wide = min_of(sub_n, tiles_in(n - column));
            tile_regs_acquire();
            sum_sub_block<form>(a, b, row, column, high, wide, k);
            tile_regs_commit();
            tile_regs_wait();
            for (int32_t i = 0; i < high; i++)
                for (int32_t j = 0; j < wide; j++)
                    pack(i * wide + j, c.tile(row + i * 32, column + j * 32));
            tile_regs_release();
        }
    pack_adds(false);
}

// Reductions. Tile 0 of Dst combines a row's tiles, and the matrix unit then reduces that one. A
// minimum is the maximum of the negatives.

enum class Row { sum, max, min };

constexpr Number identity_of(Row kind) {
    return kind == Row::sum ? Number(0.0f) : kind == Row::max ? -infinity : infinity;
}

template <Row kind> INLINE void begin_row() {
    tile_regs_acquire();
    fill(0, identity_of(kind));
}

template <Row kind> INLINE void ignore_past(uint32_t d, int32_t count) {
    fill_past<Axis::columns>(d, count, identity_of(kind));
}

template <Row kind, int d> INLINE void gather() {
    map<(kind == Row::sum   ? lanes::add
         : kind == Row::max ? lanes::larger
                            : lanes::smaller),
        0, 0, d>();
}

// Leaves each row's result in the first column of the statistic's front tile.
template <Row kind> SHARED void end_row(uint32_t statistic, uint32_t terms, uint32_t ones) {
    if constexpr (kind == Row::min)
        map<lanes::negate, 0, 0>();
    push_tile(0, terms);
    reduce_rows<kind == Row::sum>(terms, ones, statistic);
    if constexpr (kind == Row::min)
        map<lanes::negate, 0, 0>();
    push_tile(0, statistic);
    end_reduction(statistic);
    cb_pop_front(terms, 1);
}

} // namespace tilewright
