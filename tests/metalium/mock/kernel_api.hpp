// The kernel calls of TT-Metalium that emitted projects make. It stands in for all their headers.
#pragma once

#include "sfpi.hpp"

#define tt_l1_ptr
#define noc_index mock::own_noc()
#define NAMESPACE compute
#define MAIN kernel_main()
#define MATH(call) call
#define UNPACK(call) call
#define NOC_DRAM_READ_ALIGNMENT_BYTES mock::dram_read_alignment()
#define DST_ACCUM_MODE mock::has_f32_dst

enum class BroadcastType { ROW, COL, SCALAR };
enum class PoolType { SUM, MAX };
enum class ReduceDim { REDUCE_ROW };
enum class SfpuType { unused };
enum class VectorMode { None };
enum class ThreadId { UnpackThreadId, MathThreadId };

namespace mock {

struct KernelEntry {
    const char *source; // null in the last
    void (*run)();
};

extern const KernelEntry kernel_entries[];

// Only the vector unit's functions need its value, and a template's argument is a constant.
inline struct DstMode {
    operator bool() const {
        return cursor.is_f32;
    }
} constexpr has_f32_dst;

int own_noc();
uint32_t dram_read_alignment();
uint32_t argument_word(int word, bool is_common);
uint64_t dram_page(uint32_t base, uint32_t page_bytes, uint32_t page);
void prepare(const char *operation);
void begin_lanes(uint32_t d);
void end_lanes();
void pack(uint32_t d, uint32_t buffer, uint32_t page);
void add_broadcast(BroadcastType way, uint32_t a, uint32_t b, uint32_t a_page, uint32_t b_page,
                   uint32_t d);
void prepare_reduction(PoolType pool);
void set_reduction_phases(int phases);
void start_reduction(PoolType pool, int phases, uint32_t d);
void end_reduction();

} // namespace mock

template <typename T> T get_arg_val(int word) {
    return mock::argument_word(word, false);
}
template <typename T> T get_common_arg_val(int word) {
    return mock::argument_word(word, true);
}

void cb_reserve_back(uint32_t buffer, uint32_t pages);
void cb_push_back(uint32_t buffer, uint32_t pages);
void cb_wait_front(uint32_t buffer, uint32_t pages);
void cb_pop_front(uint32_t buffer, uint32_t pages);
uint32_t get_write_ptr(uint32_t buffer);
uint32_t get_read_ptr(uint32_t buffer);

template <bool is_dram> struct InterleavedAddrGen {
    uint32_t bank_base_address, page_size;
    uint64_t get_noc_addr(uint32_t page) const {
        return mock::dram_page(bank_base_address, page_size, page);
    }
};

uint64_t get_noc_addr(uint32_t x, uint32_t y, uint32_t address);
uint64_t get_noc_multicast_addr(uint32_t x0, uint32_t y0, uint32_t x1, uint32_t y1,
                                uint32_t address);
void noc_async_read(uint64_t from, uint32_t to, uint32_t bytes);
void noc_async_write(uint32_t from, uint64_t to, uint32_t bytes);
void noc_async_write_multicast(uint32_t from, uint64_t to, uint32_t bytes, uint32_t count);
void noc_async_write_multicast_loopback_src(uint32_t from, uint64_t to, uint32_t bytes,
                                            uint32_t count);
void noc_async_read_barrier();
void noc_async_write_barrier();
void noc_async_writes_flushed();
void noc_async_atomic_barrier();
uint32_t get_semaphore(uint32_t id);
void noc_semaphore_inc(uint64_t to, uint32_t amount);
void noc_semaphore_set(volatile uint32_t *semaphore, uint32_t value);
void noc_semaphore_set_remote(uint32_t from, uint64_t to);
void noc_semaphore_set_multicast(uint32_t from, uint64_t to, uint32_t count);
void noc_semaphore_wait_min(volatile uint32_t *semaphore, uint32_t value);

void init_sfpu(uint32_t in, uint32_t out);
void binary_op_init_common(uint32_t a, uint32_t b, uint32_t out);
void tensix_sync();
void mailbox_write(ThreadId to, uint32_t word);
void mailbox_read(ThreadId from);
void mm_init(uint32_t a, uint32_t b, uint32_t out);
void reconfig_data_format(uint32_t a, uint32_t b);
void reconfig_data_format_srca(uint32_t a);
void pack_reconfig_data_format(uint32_t out);
void pack_reconfig_l1_acc(uint32_t adds);
void tile_regs_acquire();
void tile_regs_commit();
void tile_regs_wait();
void tile_regs_release();
void copy_tile(uint32_t buffer, uint32_t page, uint32_t d);
void transpose_wh_tile(uint32_t buffer, uint32_t page, uint32_t d);
void mm_block_init_short(uint32_t a, uint32_t b, uint32_t transposes, uint32_t wide, uint32_t high,
                         uint32_t step);
void matmul_block(uint32_t a, uint32_t b, uint32_t a_page, uint32_t b_page, uint32_t d,
                  uint32_t transposes, uint32_t wide, uint32_t high, uint32_t step);

inline void mm_init_short(uint32_t a, uint32_t b, uint32_t transposes) {
    mm_block_init_short(a, b, transposes, 1, 1, 1);
}

inline void matmul_tiles(uint32_t a, uint32_t b, uint32_t a_page, uint32_t b_page, uint32_t d,
                         uint32_t transposes) {
    matmul_block(a, b, a_page, b_page, d, transposes, 1, 1, 1);
}

inline void copy_tile_to_dst_init_short(uint32_t) {
    mock::prepare("copy");
}
inline void transpose_wh_init_short(uint32_t) {
    mock::prepare("transpose");
}
inline void add_bcast_rows_init_short(uint32_t, uint32_t) {
    mock::prepare("rows");
}
inline void add_bcast_cols_init_short(uint32_t, uint32_t) {
    mock::prepare("columns");
}
inline void add_bcast_scalar_init_short(uint32_t, uint32_t) {
    mock::prepare("scalar");
}

template <bool at_index> void pack_tile(uint32_t d, uint32_t buffer, uint32_t page) {
    static_assert(at_index);
    mock::pack(d, buffer, page);
}

template <BroadcastType way>
void add_tiles_bcast(uint32_t a, uint32_t b, uint32_t a_page, uint32_t b_page, uint32_t d) {
    mock::add_broadcast(way, a, b, a_page, b_page, d);
}

template <bool, PoolType pool, ReduceDim> void reduce_init_delta(uint32_t, uint32_t, uint32_t) {
    mock::prepare_reduction(pool);
}
template <ReduceDim> void reduce_revert_delta(uint32_t) {
    mock::end_reduction();
}

template <PoolType, ReduceDim, int phases> void llk_math_reduce_init() {
    mock::set_reduction_phases(phases);
}
template <PoolType pool, ReduceDim, mock::DstMode, int phases>
void llk_math_reduce(uint32_t, uint32_t, uint32_t d) {
    mock::start_reduction(pool, phases, d);
}
void llk_unpack_AB(uint32_t a, uint32_t scale, uint32_t page, uint32_t scale_page);

template <SfpuType, bool> void llk_math_eltwise_unary_sfpu_init() {
    mock::prepare("lanes");
}

template <bool, typename Walk> void llk_math_eltwise_unary_sfpu_params(Walk walk, uint32_t d, int) {
    mock::begin_lanes(d);
    for (int lane = 0; lane < 32; lane++) {
        mock::cursor.lane = lane;
        mock::cursor.vector = 0;
        walk();
    }
    mock::end_lanes();
}
