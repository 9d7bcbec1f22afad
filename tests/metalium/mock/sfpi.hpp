// The vector unit's language, a lane at a time. A vector is its value in the lane that is running.
#pragma once

#include <cstdint>

#define v_if(condition) if (condition)
#define v_else else
#define v_endif
#define MOCK_LANE inline __attribute__((always_inline))

namespace mock {

// A place in Dst, and the tiles from there to the end, each row-major.
inline struct Cursor {
    float *first;
    int tiles, vector, lane;
    bool is_f32;
} cursor;

void require(bool holds, const char *rule);

} // namespace mock

namespace sfpi {

using vFloat = float;
using vInt = int32_t;
using vUInt = uint32_t;

template <typename To, typename From> MOCK_LANE To reinterpret(From x) {
    return __builtin_bit_cast(To, x);
}

MOCK_LANE vInt exexp_nodebias(vFloat x) {
    return reinterpret<vUInt>(x) >> 23 & 255;
}
MOCK_LANE vInt exexp(vFloat x) {
    return exexp_nodebias(x) - 127;
}
MOCK_LANE vFloat setexp(vFloat x, vInt exponent) {
    return reinterpret<vFloat>((reinterpret<vUInt>(x) & 0x807fffff) | (exponent & 255) << 23);
}
MOCK_LANE vFloat setsgn(vFloat x, vFloat sign) {
    return __builtin_copysignf(x, sign);
}
MOCK_LANE vFloat setsgn(vFloat x, int is_negative) {
    return __builtin_copysignf(x, is_negative ? -1 : 1);
}

// A tie goes away from zero, and a NaN becomes infinite.
MOCK_LANE vUInt float_to_fp16b(vFloat x, int) {
    const vUInt bits = reinterpret<vUInt>(x);
    return x != x ? bits & 0xff800000 : (bits + 0x8000) & 0xffff0000;
}

// Tenstorrent's compiler gets any other index wrong on Blackhole.
struct ConstantIndex {
    int vectors;
    consteval ConstantIndex(int count) : vectors(count) {}
};

inline struct Dst {
    MOCK_LANE vFloat &operator[](ConstantIndex index) const {
        const auto &at = mock::cursor;
        const int vector = at.vector + index.vectors, face = vector / 8 % 4;
        if (vector < 0 || vector >= 32 * at.tiles)
            mock::require(false, "a tile lies within Dst");
        return at
            .first[vector / 32 * 1024 + (face / 2 * 16 + vector % 8 / 2 * 4 + at.lane / 8) * 32 +
                   face % 2 * 16 + at.lane % 8 * 2 + vector % 2];
    }
    MOCK_LANE void operator++(int) const {
        mock::cursor.vector++;
    }
} constexpr dst_reg;

inline struct LaneNumber {
    operator vUInt() const {
        return 2 * mock::cursor.lane;
    }
} constexpr vConstTileId;

} // namespace sfpi
