// Tiles as the unpacker reads them and the packer writes them.
#include "chip.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

namespace mock {
namespace {

// Where the i-th stored element lies in a row-major tile.
uint32_t position(uint32_t i) {
    return (i / 512 * 16 + i / 16 % 16) * 32 + i / 256 % 2 * 16 + i % 16;
}

} // namespace

float rounded_to_bf16(float value) {
    const uint32_t word = std::bit_cast<uint32_t>(value);
    return std::isnan(value)
               ? value
               : std::bit_cast<float>((word + 0x7fff + (word >> 16 & 1)) & 0xffff0000);
}

Tile read_tile(Format format, const uint8_t *page) {
    Tile tile;
    for (uint32_t i = 0; i < tile_elements; i++) {
        float &value = tile[position(i)];
        if (format == Format::f32) {
            std::memcpy(&value, page + 4 * i, 4);
        } else if (format == Format::bf16) {
            value = std::bit_cast<float>(uint32_t(page[2 * i] | page[2 * i + 1] << 8) << 16);
        } else {
            const uint32_t code =
                format == Format::bfp8 ? page[64 + i] : (page[64 + i / 2] >> i % 2 * 4 & 15) << 4;
            value = code == 128 ? -INFINITY
                                : std::ldexp((code & 127) / (code & 128 ? -64.0f : 64.0f),
                                             page[i / 16] - 127);
        }
    }
    return tile;
}

void write_tile(Format format, const Tile &tile, uint8_t *page) {
    for (uint32_t i = 0; i < tile_elements; i++) {
        const float value = tile[position(i)];
        if (format == Format::f32) {
            std::memcpy(page + 4 * i, &value, 4);
        } else if (format == Format::bf16) {
            const uint16_t half = std::bit_cast<uint32_t>(rounded_to_bf16(value)) >> 16;
            std::memcpy(page + 2 * i, &half, 2);
        } else {
            for (uint32_t k = 0; i % 16 == 0 && k < 16; k++)
                page[i / 16] = std::max<uint8_t>(
                    k ? page[i / 16] : 0, std::bit_cast<uint32_t>(tile[position(i + k)]) >> 23);
            const float one = format == Format::bfp8 ? 64 : 4;
            const uint32_t size = std::fmin(
                2 * one - 1,
                std::rint(std::ldexp(double{std::fabs(value)}, 127 - page[i / 16]) * one));
            const uint32_t code = size | (size && value < 0 ? uint32_t(2 * one) : 0);
            if (format == Format::bfp8)
                page[64 + i] = code;
            else
                page[64 + i / 2] = i % 2 ? page[64 + i / 2] | code << 4 : code;
        }
    }
}

} // namespace mock
