// How row-major elements fall into 32x32 tiles. All kernels share this.
#pragma once

#include "metalium.hpp"

namespace tilewright {

constexpr int32_t min_of(int32_t a, int32_t b) {
    return a < b ? a : b;
}
constexpr int32_t max_of(int32_t a, int32_t b) {
    return a > b ? a : b;
}
constexpr int32_t floor_div(int32_t a, int32_t b) {
    return a / b - (a % b < 0);
}
constexpr int32_t floor_mod(int32_t a, int32_t b) {
    return a - floor_div(a, b) * b;
}
constexpr int32_t tiles_in(int32_t count) {
    return (count + 31) / 32;
}

// A flat buffer is no tiles at all, but the elements in order. Only movement kernels use one.
enum class Order { faces, transposed, flat };

// The elements form planes, or one if `plane` is 0. Each is a matrix, padded to whole tiles.
struct Tiling {
    int32_t columns, plane;
    Order order; // within each tile

    INLINE constexpr int32_t within_plane(int32_t element) const {
        return plane ? element % plane : element;
    }

    INLINE constexpr int32_t page(int32_t element) const {
        if (order == Order::flat)
            return element / 1024;
        const int32_t at = within_plane(element);
        const int32_t rows_before =
            plane ? element / plane * tiles_in((plane + columns - 1) / columns) : 0;
        return (rows_before + at / columns / 32) * tiles_in(columns) + at % columns / 32;
    }
};

// Rows and columns of a buffer's elements.
struct Block {
    int32_t offset, row_stride, column_stride;

    INLINE constexpr int32_t at(int32_t row, int32_t column) const {
        return offset + row * row_stride + column * column_stride;
    }
    INLINE constexpr Block moved(int32_t elements) const {
        return {offset + elements, row_stride, column_stride};
    }
};

// A circular buffer that is filled and emptied one slot of `pages` tiles at a time.
struct Ring {
    uint32_t index, pages, page_bytes;
    Tiling tiling;
};

// Arguments are the core's logical x and y, the address of each tensor, then the kernel's own.
inline int32_t argument(int word) {
    return static_cast<int32_t>(get_arg_val<uint32_t>(word));
}

} // namespace tilewright
