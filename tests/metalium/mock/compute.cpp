// The compute engine's calls. Each must follow its own init call, with the formats set for it.
#include "chip.hpp"

#include <bit>
#include <cmath>
#include <string_view>

using namespace mock;

namespace {

enum class Phase { idle, acquired, committed, packing };

struct Unit {
    std::vector<Tile> dst;
    Phase phase = Phase::idle;
    std::string_view prepared; // by the latest init call
    Format source_a, source_b, packed;
    std::array<uint32_t, 4> product_shape;
    struct {
        bool sums;
        int phases; // 0 for LoFi
        uint32_t d;
    } reduction = {};
    bool adds_to_l1 = false, masks_packer = false;
    bool has_zero_flag = false;
    enum { started, drained, announced, known } set_up = started; // to the math processor
};

std::map<int, Unit> units; // by core

Unit &unit() {
    require(self().kernel->engine == compute && units.count(self().core),
            "a compute kernel starts with a full init call");
    return units[self().core];
}

Format format_of(uint32_t buffer) {
    return circular_buffer(buffer).format;
}

void expect(std::string_view operation) {
    require(unit().prepared == operation, "an operation follows its init call");
}

Tile &dst(uint32_t d) {
    require(unit().phase == Phase::acquired, "math has acquired Dst");
    require(d < unit().dst.size(), "a tile lies within Dst");
    return unit().dst[d];
}

void round_dst(Tile &tile) {
    if (!self().kernel->mode.f32_dst)
        for (float &value : tile)
            value = rounded_to_bf16(value);
}

float cut_mantissa(float value, int bits) {
    return std::bit_cast<float>(std::bit_cast<uint32_t>(value) & ~0U << (23 - bits));
}

// The source registers keep 10 bits of a mantissa.
Tile unpack(uint32_t index, uint32_t page, Format configured, bool may_bypass = false) {
    const CircularBuffer &buffer = circular_buffer(index);
    const bool bypasses = self().kernel->mode.unpacks_to_dst >> index & 1;
    require(page < buffer.awaited, "a tile is awaited before it is unpacked");
    require(!self().packing.count({index, page}) && !self().packed.count({index, page}),
            "the unpacker waits for the packer before it reads back");
    require(buffer.format == configured, "the unpacker is set for the buffer's format");
    require(may_bypass || !bypasses, "a buffer that unpacks to Dst does not feed the matrix unit");
    Tile tile =
        read_tile(buffer.format, l1(self().core, get_read_ptr(index) + page * buffer.page_bytes,
                                    buffer.page_bytes));
    for (float &value : tile)
        value = cut_mantissa(value, bypasses ? 23 : 10);
    return tile;
}

// The mock is built without optimisation, and whole models spend their time here.
__attribute__((optimize("O3"))) void add_product(float *sums, const float *left,
                                                 const float *right) {
    for (uint32_t row = 0; row < 32; row++)
        for (uint32_t k = 0; k < 32; k++)
            for (uint32_t column = 0; column < 32; column++)
                sums[row * 32 + column] += left[row * 32 + k] * right[k * 32 + column];
}

void multiply_into(uint32_t a, uint32_t b, uint32_t a_page, uint32_t b_page, uint32_t d,
                   bool transposes) {
    const Tile left = unpack(a, a_page, unit().source_b),
               right = unpack(b, b_page, unit().source_a);
    Tile &sums = dst(d), terms;
    for (uint32_t i = 0; i < tile_elements; i++)
        terms[i] = right[transposes ? i % 32 * 32 + i / 32 : i];
    add_product(sums.data(), left.data(), terms.data());
    round_dst(sums);
}

void move_phase(Phase from, Phase to) {
    require(unit().phase == from, "Dst is acquired, committed, awaited and released, in turn");
    unit().phase = to;
}

} // namespace

void mock::prepare(const char *operation) {
    unit().prepared = operation;
}

void mock::begin_lanes(uint32_t d) {
    expect("lanes");
    require(unit().set_up == Unit::known, "the vector unit waits until Dst's format is set");
    cursor.first = dst(d).data();
    cursor.tiles = unit().dst.size() - d;
    cursor.is_f32 = self().kernel->mode.f32_dst;
}

// A store to a Dst of bf16 cuts off.
void mock::end_lanes() {
    for (int i = 0; !cursor.is_f32 && i < cursor.tiles * 1024; i++)
        cursor.first[i] = cut_mantissa(cursor.first[i], 7);
}

void tensix_sync() {
    unit().set_up = Unit::drained;
}

void mailbox_write(ThreadId to, uint32_t) {
    if (to == ThreadId::MathThreadId && unit().set_up == Unit::drained)
        unit().set_up = Unit::announced;
}

void mailbox_read(ThreadId from) {
    require(from == ThreadId::UnpackThreadId && unit().set_up == Unit::announced,
            "no kernel hangs");
    unit().set_up = Unit::known;
}

void init_sfpu(uint32_t in, uint32_t out) {
    const ComputeMode mode = self().kernel->mode;
    units[self().core] = {.dst = std::vector<Tile>((mode.f32_dst ? 4 : 8) * (mode.all_dst ? 2 : 1)),
                          .prepared = "",
                          .source_a = format_of(in),
                          .source_b = format_of(in),
                          .packed = format_of(out),
                          .product_shape = {}};
}

void binary_op_init_common(uint32_t a, uint32_t b, uint32_t out) {
    init_sfpu(a, out);
    reconfig_data_format(a, b);
    unit().has_zero_flag = true;
}

void mm_init(uint32_t a, uint32_t b, uint32_t out) {
    binary_op_init_common(b, a, out);
}

void reconfig_data_format_srca(uint32_t a) {
    unit().source_a = format_of(a);
}

void reconfig_data_format(uint32_t a, uint32_t b) {
    unit().source_a = format_of(a);
    unit().source_b = format_of(b);
}

void pack_reconfig_data_format(uint32_t out) {
    unit().packed = format_of(out);
}
void pack_reconfig_l1_acc(uint32_t adds) {
    unit().adds_to_l1 = adds;
}

void tile_regs_acquire() {
    move_phase(Phase::idle, Phase::acquired);
    for (Tile &tile : unit().dst)
        tile.fill(0);
}

void tile_regs_commit() {
    move_phase(Phase::acquired, Phase::committed);
}
void tile_regs_wait() {
    move_phase(Phase::committed, Phase::packing);
}
void tile_regs_release() {
    move_phase(Phase::packing, Phase::idle);
}

void mock::pack(uint32_t d, uint32_t index, uint32_t page) {
    const CircularBuffer &buffer = circular_buffer(index);
    require(unit().phase == Phase::packing && d < unit().dst.size(),
            "the packer has waited for a tile of Dst");
    require(page < (buffer.is_held ? buffer.awaited : buffer.reserved),
            "a page is reserved before it is packed");
    if (buffer.is_held)
        self().packing.insert({index, page});
    require(buffer.format == unit().packed, "the packer is set for the buffer's format");
    uint8_t *bytes =
        l1(self().core, get_write_ptr(index) + page * buffer.page_bytes, buffer.page_bytes);
    Tile tile = unit().dst[d];
    const Tile before = unit().adds_to_l1 ? read_tile(buffer.format, bytes) : Tile{};
    for (uint32_t i = 0; i < tile_elements; i++)
        tile[i] = before[i] + (unit().masks_packer && i % 32 ? 0 : tile[i]);
    write_tile(buffer.format, tile, bytes);
}

void copy_tile(uint32_t index, uint32_t page, uint32_t d) {
    expect("copy");
    round_dst(dst(d) = unpack(index, page, unit().source_a, true));
}

void transpose_wh_tile(uint32_t index, uint32_t page, uint32_t d) {
    expect("transpose");
    const Tile tile = unpack(index, page, unit().source_a);
    for (uint32_t i = 0; i < tile_elements; i++)
        dst(d)[i] = tile[i % 32 * 32 + i / 32];
    round_dst(dst(d));
}

void mock::add_broadcast(BroadcastType way, uint32_t a, uint32_t b, uint32_t a_page,
                         uint32_t b_page, uint32_t d) {
    expect(way == BroadcastType::ROW ? "rows" : way == BroadcastType::COL ? "columns" : "scalar");
    const Tile left = unpack(a, a_page, unit().source_a),
               right = unpack(b, b_page, unit().source_b);
    Tile &sums = dst(d);
    for (uint32_t i = 0; i < tile_elements; i++)
        sums[i] = left[i] + right[way == BroadcastType::ROW   ? i % 32
                                  : way == BroadcastType::COL ? i - i % 32
                                                              : 0];
    round_dst(sums);
}

void mm_block_init_short(uint32_t, uint32_t, uint32_t transposes, uint32_t wide, uint32_t high,
                         uint32_t step) {
    prepare("product");
    unit().product_shape = {transposes, wide, high, step};
}

void matmul_block(uint32_t a, uint32_t b, uint32_t a_page, uint32_t b_page, uint32_t d,
                  uint32_t transposes, uint32_t wide, uint32_t high, uint32_t step) {
    expect("product");
    require(unit().product_shape == std::array{transposes, wide, high, step},
            "a product has the shape of its init call");
    for (uint32_t i = 0; i < high * wide; i++)
        multiply_into(a, b, a_page + i / wide * step, b_page + i % wide, d + i, transposes);
}

void mock::prepare_reduction(PoolType pool) {
    prepare(pool == PoolType::SUM ? "sum" : "max");
    unit().masks_packer = true;
    set_reduction_phases(self().kernel->mode.phases);
}

void mock::set_reduction_phases(int phases) {
    unit().reduction.phases = phases;
}

void mock::start_reduction(PoolType pool, int phases, uint32_t d) {
    expect(pool == PoolType::SUM ? "sum" : "max");
    require(phases == unit().reduction.phases, "a reduction has the fidelity of its init call");
    require(pool != PoolType::SUM || unit().has_zero_flag, "a row sum has the sources' zero flag");
    unit().reduction = {pool == PoolType::SUM, phases, d};
}

void mock::end_reduction() {
    unit().masks_packer = false;
}

// A sum multiplies each term by the scale, so with LoFi it keeps 4 bits of a mantissa.
void llk_unpack_AB(uint32_t a, uint32_t scale, uint32_t page, uint32_t scale_page) {
    const auto [sums, phases, d] = unit().reduction;
    const Tile terms = unpack(a, page, unit().source_a),
               scales = unpack(scale, scale_page, unit().source_b);
    Tile &result = dst(d);
    for (uint32_t i = 0; i < tile_elements; i++) {
        float &first = result[i - i % 32];
        const float term = cut_mantissa(terms[i], sums && !phases ? 4 : 10) * scales[0];
        first = sums ? first + term : i % 32 && first > term ? first : term;
    }
    round_dst(result);
}
