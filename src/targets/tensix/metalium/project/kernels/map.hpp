// Elementwise work on whole tiles of Dst. A result replaces tile d.
#pragma once

#include "functions.hpp"

namespace tilewright {

// Kernels are built with -ffast-math, where a float cannot be infinite, so numbers travel as bits.
struct Number {
    uint32_t bits;

    constexpr Number(float value) : bits(__builtin_bit_cast(uint32_t, value)) {}
    constexpr explicit Number(uint32_t word) : bits(word) {}
    constexpr Number operator-() const {
        return Number(bits ^ uint32_t{1} << 31);
    }
    INLINE sfpi::vFloat in_lanes() const {
        return lanes::from_bits(static_cast<int32_t>(bits));
    }
};

constexpr Number infinity{uint32_t{lanes::infinite}};

constexpr int vectors_in_tile = 32;

// Gives each vector of the tile that lies `to` tiles past `first` the value of `result(vector)`.
// Distances within Dst must be constants: for any other, sfpi 6.12 makes a load of the wrong
// format on Blackhole.
template <int to, typename Result> INLINE void for_each_vector(uint32_t first, Result result) {
    on_vector_unit(
        first, [=]() __attribute__((always_inline)) {
#pragma GCC unroll 0
            for (int vector = 0; vector < vectors_in_tile; vector++) {
                sfpi::vFloat y = result(vector);
                if (!dst_holds_f32()) { // a store would cut it off
                    v_if(lanes::size(y) > lanes::infinite) {
                        y = lanes::from_bits(lanes::not_a_number);
                    }
                    v_else {
                        y = sfpi::reinterpret<sfpi::vFloat>(sfpi::float_to_fp16b(y, 0));
                    }
                    v_endif;
                }
                sfpi::dst_reg[to * vectors_in_tile] = y;
                sfpi::dst_reg++;
            }
        });
}

template <int tile> INLINE sfpi::vFloat vector_of() {
    return sfpi::dst_reg[tile * vectors_in_tile];
}

template <auto f, int to, int... from> SHARED void map_from(uint32_t first) {
    for_each_vector<to>(
        first, [](int) __attribute__((always_inline)) { return f(vector_of<from>()...); });
}

// d = f(operands...), where none of those tiles is below d.
template <auto f, int d, int... operands> INLINE void map() {
    map_from<f, 0, (operands - d)...>(d);
}

// d = f(d, number)
template <auto f> SHARED void map(uint32_t d, Number number) {
    for_each_vector<0>(
        d, [=](int)
               __attribute__((always_inline)) { return f(vector_of<0>(), number.in_lanes()); });
}

template <int d, int lower> INLINE void duplicate() {
    map_from<lanes::same, d - lower, 0>(lower);
}

SHARED void fill(uint32_t d, Number number) {
    for_each_vector<0>(
        d, [=](int) __attribute__((always_inline)) { return number.in_lanes(); });
}

enum class Axis { rows, columns };

// Fills all but a tile's first `count` rows or columns. A face of 16 x 16 is eight vectors: the
// even and then the odd columns of each four rows. vConstTileId is twice the lane.
template <Axis axis> SHARED void fill_past(uint32_t d, int32_t count, Number number) {
    if (count >= 32)
        return;
    for_each_vector<0>(
        d, [=](int vector) __attribute__((always_inline)) {
            const sfpi::vUInt id = sfpi::vConstTileId;
            const int32_t first = axis == Axis::rows ? vector / 16 * 16 + vector % 8 / 2 * 4
                                                     : vector / 8 % 2 * 16 + vector % 2;
            const sfpi::vInt place =
                sfpi::reinterpret<sfpi::vInt>(axis == Axis::rows ? id >> 4 : id & 14);
            sfpi::vFloat y = vector_of<0>();
            v_if(place >= sfpi::vInt(count - first)) {
                y = number.in_lanes();
            }
            v_endif;
            return y;
        });
}

} // namespace tilewright
