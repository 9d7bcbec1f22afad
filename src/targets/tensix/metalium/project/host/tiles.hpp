// Row-major floats to and from a tensor's pages.
#pragma once

#include "model.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <vector>

namespace tilewright {

constexpr uint32_t tile_elements = 1024, group = 16; // a group of block floats shares an exponent

constexpr uint32_t page_bytes(Format format) {
    constexpr uint32_t sizes[] = {4096, 2048, 1088, 576};
    return sizes[static_cast<int>(format)];
}

constexpr uint32_t parts(uint32_t count, uint32_t size) {
    return (count + size - 1) / size;
}

// An interleaved tensor counts as one shard.
struct Pages {
    uint32_t columns, down, across, shards_across, shards;

    explicit Pages(const Tensor &tensor) : columns(tensor.columns) {
        const uint32_t high = parts(parts(tensor.elements, columns), 32), wide = parts(columns, 32);
        down = tensor.shards.rows ? tensor.shards.rows / 32 : high;
        across = tensor.shards.rows ? tensor.shards.columns / 32 : wide;
        shards_across = parts(wide, across);
        shards = parts(high, down) * shards_across;
    }

    size_t count() const {
        return size_t{shards} * down * across;
    }

    // Counts through the pages, and in each through its four 16x16 faces.
    size_t place(uint32_t element) const {
        const size_t row = element / columns, column = element % columns;
        const size_t shard = row / 32 / down * shards_across + column / 32 / across;
        const size_t page = (shard * down + row / 32 % down) * across + column / 32 % across;
        return page * tile_elements + (row / 16 % 2 * 2 + column / 16 % 2) * 256 + row % 16 * 16 +
               column % 16;
    }
};

// A block-float tile has its 64 exponents, and then a sign and a magnitude for each element.
inline void encode_blocks(const float *values, uint32_t width, uint8_t *page) {
    const uint32_t sign = 1U << (width - 1);
    for (uint32_t i = 0; i < tile_elements; i++)
        page[i / group] =
            std::max<uint8_t>(page[i / group], std::bit_cast<uint32_t>(values[i]) >> 23);
    for (uint32_t i = 0; i < tile_elements; i++) {
        const double steps =
            std::ldexp(std::fabs(double{values[i]}), 125 + int(width) - page[i / group]);
        uint32_t code = steps < sign - 1 ? std::lrint(steps) : sign - 1;
        if (code && values[i] < 0) // the chip reads -0 as minus infinity
            code |= sign;
        page[tile_elements / group + i * width / 8] |= code << (i * width % 8);
    }
}

inline float decode(Format format, const uint8_t *page, uint32_t i) {
    if (format == Format::f32 || format == Format::bf16) {
        const uint32_t size = page_bytes(format) / tile_elements;
        uint32_t word = 0;
        std::memcpy(&word, page + i * size, size);
        return std::bit_cast<float>(word << (32 - 8 * size));
    }
    const uint32_t width = format == Format::bfp8 ? 8 : 4, sign = 1U << (width - 1);
    const uint32_t code = page[tile_elements / group + i * width / 8] >> (i * width % 8);
    const float magnitude =
        std::ldexp(float(code & (sign - 1)), page[i / group] - 125 - int(width));
    return code & sign ? -magnitude : magnitude;
}

// The page starts as zeros.
inline void encode(Format format, const float *values, uint8_t *page) {
    if (format == Format::f32) {
        std::memcpy(page, values, page_bytes(format));
    } else if (format == Format::bf16) {
        for (uint32_t i = 0; i < tile_elements; i++) {
            const uint32_t word = std::bit_cast<uint32_t>(values[i]);
            const uint16_t half =
                std::isnan(values[i]) ? 0x7fc0 : (word + 0x7fff + (word >> 16 & 1)) >> 16;
            std::memcpy(page + 2 * i, &half, sizeof half);
        }
    } else {
        encode_blocks(values, format == Format::bfp8 ? 8 : 4, page);
    }
}

// Padding, and whatever `values` lacks, is zeros.
inline std::vector<uint32_t> to_pages(const Tensor &tensor, const std::vector<float> &values) {
    const Pages pages(tensor);
    const uint32_t size = page_bytes(tensor.format);
    std::vector<float> tiles(pages.count() * tile_elements);
    for (uint32_t i = 0; i < values.size(); i++)
        tiles[pages.place(i)] = values[i];
    std::vector<uint32_t> words(pages.count() * size / 4);
    for (size_t i = 0; i < pages.count(); i++)
        encode(tensor.format, &tiles[i * tile_elements],
               reinterpret_cast<uint8_t *>(words.data()) + i * size);
    return words;
}

inline std::vector<float> from_pages(const Tensor &tensor, const std::vector<uint32_t> &words) {
    const Pages pages(tensor);
    const auto *bytes = reinterpret_cast<const uint8_t *>(words.data());
    std::vector<float> values(tensor.elements);
    for (uint32_t i = 0; i < tensor.elements; i++) {
        const size_t place = pages.place(i);
        values[i] = decode(tensor.format, bytes + place / tile_elements * page_bytes(tensor.format),
                           place % tile_elements);
    }
    return values;
}

} // namespace tilewright
