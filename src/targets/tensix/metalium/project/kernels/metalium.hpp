// Every kernel call that depends on TT-Metalium's version; these are for 0.59.0. The other files
// call only what releases share: arguments, circular buffers, the NoC and the hand-over of Dst.
#pragma once

#include <cstdint>

// Fixed at every call, so that descriptions of rings fold away and take no memory.
#define INLINE inline __attribute__((always_inline))
// One copy of each keeps a long formula within the processors' 24 KiB of code. These take numbers
// only, as an object that is passed would have to lie in the 2 KiB of data and stack.
#define SHARED inline __attribute__((noinline, noclone))

#ifndef COMPILE_FOR_TRISC

#include "dataflow_api.h"

namespace tilewright {

INLINE uint32_t dram_read_alignment() {
    return NOC_DRAM_READ_ALIGNMENT_BYTES;
}

INLINE uint64_t dram_page_address(uint32_t tensor, uint32_t page_bytes, int32_t page) {
    return InterleavedAddrGen<true>{tensor, page_bytes}.get_noc_addr(page);
}

} // namespace tilewright

#endif
#if !defined(COMPILE_FOR_BRISC) && !defined(COMPILE_FOR_NCRISC)

#define REDUCE_OP PoolType::SUM
#define REDUCE_DIM ReduceDim::REDUCE_ROW

// Not compute_kernel_api.h: for Blackhole, conda-forge's package lacks what that includes.
#include "compute_kernel_api/bcast.h"
#include "compute_kernel_api/eltwise_binary.h"
#include "compute_kernel_api/eltwise_unary/eltwise_unary.h"
#include "compute_kernel_api/matmul.h"
#include "compute_kernel_api/reduce.h"
#include "compute_kernel_api/tile_move_copy.h"
#include "compute_kernel_api/transpose_wh.h"
#include "sfpi.h"
#ifdef TRISC_MATH
#include "llk_math_eltwise_unary_sfpu_init.h"
#include "llk_math_eltwise_unary_sfpu_params.h"
#endif

#define COMPUTE_KERNEL(name) \
    namespace NAMESPACE {    \
    void MAIN {              \
        tilewright::name();  \
    }                        \
    }

namespace tilewright {

// Aligned, as the compiler otherwise gives each that is passed a place of its own on the stack.
struct alignas(8) Tile {
    uint32_t buffer, page;
};

// One full set-up starts a kernel, and each operation then changes only what it must.

// The unpack processor sets Dst's format, and nothing else holds back a fill until it has.
INLINE void await_set_up() {
    UNPACK((tensix_sync()));
    UNPACK((mailbox_write(ThreadId::MathThreadId, 0)));
    MATH((mailbox_read(ThreadId::UnpackThreadId)));
}

INLINE void start_with_product(uint32_t a, uint32_t b, uint32_t out) {
    mm_init(a, b, out);
    await_set_up();
}

// Not init_sfpu, which leaves the sources' zero flag disabled: a row sum needs it.
INLINE void start_with_formula(uint32_t in, uint32_t out) {
    binary_op_init_common(in, in, out);
    await_set_up();
}

// Moving tiles into and out of Dst. `d` is a tile of Dst.

SHARED void load(uint32_t d, Tile tile) {
    reconfig_data_format_srca(tile.buffer);
    copy_tile_to_dst_init_short(tile.buffer);
    copy_tile(tile.buffer, tile.page, d);
}

SHARED void load_transposed(uint32_t d, Tile tile) {
    reconfig_data_format_srca(tile.buffer);
    transpose_wh_init_short(tile.buffer);
    transpose_wh_tile(tile.buffer, tile.page, d);
}

enum class Repeat { row, column, element };

// Repeats a tile's first row, column or element, by adding it to a tile of zeros.
template <Repeat first> SHARED void spread(uint32_t d, Tile tile, uint32_t zeros) {
    reconfig_data_format(zeros, tile.buffer);
    if constexpr (first == Repeat::row) {
        add_bcast_rows_init_short(zeros, tile.buffer);
        add_tiles_bcast<BroadcastType::ROW>(zeros, tile.buffer, 0, tile.page, d);
    } else if constexpr (first == Repeat::column) {
        add_bcast_cols_init_short(zeros, tile.buffer);
        add_tiles_bcast<BroadcastType::COL>(zeros, tile.buffer, 0, tile.page, d);
    } else {
        add_bcast_scalar_init_short(zeros, tile.buffer);
        add_tiles_bcast<BroadcastType::SCALAR>(zeros, tile.buffer, 0, tile.page, d);
    }
}

INLINE void pack_for(uint32_t buffer) {
    pack_reconfig_data_format(buffer);
}

INLINE void pack_adds(bool adds) {
    pack_reconfig_l1_acc(adds);
}

INLINE void pack(uint32_t d, Tile tile) {
    pack_tile<true>(d, tile.buffer, tile.page);
}

// Products. A sub-block is `high` by `wide` tiles of Dst, and A's rows are `step` pages apart.

struct SubBlock {
    uint32_t high, wide, step;
};

INLINE void unpack_for_products(uint32_t a, uint32_t b) {
    reconfig_data_format(b, a);
}

INLINE void begin_sub_block(uint32_t a, uint32_t b, SubBlock shape) {
    mm_block_init_short(a, b, false, shape.wide, shape.high, shape.step);
}

INLINE void add_to_sub_block(Tile a, Tile b, SubBlock shape) {
    matmul_block(a.buffer, b.buffer, a.page, b.page, 0, false, shape.wide, shape.high, shape.step);
}

INLINE void begin_transposed_products(uint32_t a, uint32_t b) {
    mm_init_short(a, b, true);
}

INLINE void add_transposed_product(uint32_t d, Tile a, Tile b) {
    matmul_tiles(a.buffer, b.buffer, a.page, b.page, d, true);
}

// Acquires Dst, and leaves the sum or maximum of each row of a tile in the first column of tile 0.
// Until end_reduction, the packer writes only that column.
template <bool sums> INLINE void reduce_rows(uint32_t terms, uint32_t ones, uint32_t out) {
    constexpr PoolType pool = sums ? PoolType::SUM : PoolType::MAX;
    [[maybe_unused]] constexpr int all_phases = 4;
    reconfig_data_format(terms, ones);
    reduce_init_delta<false, pool, ReduceDim::REDUCE_ROW>(terms, ones, out);
    // These are reduce_tile's own calls. It takes the kernel's fidelity, and LoFi would cut each
    // term of a sum to 5 bits.
    MATH((llk_math_reduce_init<pool, ReduceDim::REDUCE_ROW, all_phases>()));
    tile_regs_acquire();
    MATH(
        (llk_math_reduce<pool, ReduceDim::REDUCE_ROW, DST_ACCUM_MODE, all_phases>(terms, ones, 0)));
    UNPACK((llk_unpack_AB(terms, ones, 0, 0)));
}

INLINE void end_reduction(uint32_t out) {
    reduce_revert_delta<ReduceDim::REDUCE_ROW>(out);
}

// The vector unit.

INLINE bool dst_holds_f32() {
    return DST_ACCUM_MODE;
}

// Calls `walk` on the math processor alone, with sfpi's dst_reg at the start of tile d.
template <typename Walk>
INLINE void on_vector_unit([[maybe_unused]] uint32_t d, [[maybe_unused]] Walk walk) {
    MATH((llk_math_eltwise_unary_sfpu_init<SfpuType::unused, false>()));
    MATH((llk_math_eltwise_unary_sfpu_params<false>(walk, d, static_cast<int>(VectorMode::None))));
}

} // namespace tilewright

#endif
